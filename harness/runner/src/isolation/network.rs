//! Reads and sets the namespace's interfaces, routes and addresses, over netlink.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;

use netlink_packet_core::{NLM_F_ACK, NLM_F_CREATE, NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkFlags, LinkMessage};
use netlink_packet_route::route::{RouteAddress, RouteAttribute, RouteMessage};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage as Message};
use rustix::net::{self, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::namespace::cannot;

/// The index of `lo`, which is the same in every namespace.
const LOOPBACK: u32 = 1;

/// The network of the namespace that this was opened in.
pub(super) struct Network(OwnedFd);

impl Network {
    pub fn open() -> io::Result<Self> {
        Ok(Self(net::socket_with(net::AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?))
    }

    pub fn raise_loopback(&self) -> io::Result<()> {
        let mut link = LinkMessage::default();
        link.header.index = LOOPBACK;
        link.header.flags = LinkFlags::Up;
        link.header.change_mask = LinkFlags::Up;
        self.ask(Message::SetLink(link), NLM_F_ACK).map(drop)
    }

    /// Gives `lo` this one address, and no route to its neighbours.
    pub fn assign(&self, address: Ipv4Addr) -> io::Result<()> {
        let mut message = AddressMessage::default();
        message.header.family = AddressFamily::Inet;
        message.header.prefix_len = 32;
        message.header.index = LOOPBACK;
        message.attributes.push(AddressAttribute::Local(address.into()));
        self.ask(Message::NewAddress(message), NLM_F_ACK | NLM_F_CREATE).map(drop)
    }

    /// Fails unless `lo` is the only interface, and every route in every table leads to a loopback address.
    pub fn verify_seal(&self) -> Result<(), String> {
        let links = self.ask(Message::GetLink(LinkMessage::default()), NLM_F_DUMP);
        let routes = self.ask(Message::GetRoute(RouteMessage::default()), NLM_F_DUMP);
        let mut all = links.map_err(cannot("list the interfaces"))?;
        all.extend(routes.map_err(cannot("list the routes"))?);
        all.iter().find_map(way_out).map_or(Ok(()), |way| Err(format!("the new namespace has {way}")))
    }

    /// Sends one request, and collects the answers up to the kernel's last word.
    fn ask(&self, request: Message, flags: u16) -> io::Result<Vec<Message>> {
        let mut request = NetlinkMessage::from(request);
        request.header.flags = NLM_F_REQUEST | flags;
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        net::send(&self.0, &bytes, SendFlags::empty())?;

        let mut answers = Vec::new();
        // The kernel fills no datagram of a dump beyond this.
        let mut datagram = vec![0; 32 * 1024];
        loop {
            let (length, _) = net::recv(&self.0, &mut datagram[..], RecvFlags::empty())?;
            let mut rest = &datagram[..length];
            while !rest.is_empty() {
                let answer = NetlinkMessage::<Message>::deserialize(rest).map_err(io::Error::other)?;
                rest = rest.get((answer.header.length as usize).next_multiple_of(4)..).unwrap_or_default();
                match answer.payload {
                    NetlinkPayload::InnerMessage(message) => answers.push(message),
                    NetlinkPayload::Error(error) if error.code.is_some() => return Err(error.to_io()),
                    NetlinkPayload::Done(done) if done.code != 0 => {
                        return Err(io::Error::from_raw_os_error(-done.code));
                    }
                    NetlinkPayload::Error(_) | NetlinkPayload::Done(_) => return Ok(answers),
                    _ => return Err(io::ErrorKind::InvalidData.into()),
                }
            }
        }
    }
}

/// How this interface or route breaks the seal, if it does.
fn way_out(message: &Message) -> Option<String> {
    match message {
        Message::NewLink(link) if link.header.index != LOOPBACK => {
            let name = link.attributes.iter().find_map(|attribute| match attribute {
                LinkAttribute::IfName(name) => Some(name.as_str()),
                _ => None,
            });
            Some(format!("the interface `{}` beside `lo`", name.unwrap_or_default()))
        }
        Message::NewRoute(route) => {
            let is_to_loopback = route.attributes.iter().any(|attribute| match attribute {
                RouteAttribute::Destination(RouteAddress::Inet(address)) => address.is_loopback(),
                RouteAttribute::Destination(RouteAddress::Inet6(address)) => address.is_loopback(),
                _ => false,
            });
            (!is_to_loopback).then(|| "a route that leads beyond loopback".to_owned())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(index: u32, name: &str) -> Message {
        let mut link = LinkMessage::default();
        link.header.index = index;
        link.attributes.push(LinkAttribute::IfName(name.to_owned()));
        Message::NewLink(link)
    }

    fn route(destination: Option<Ipv4Addr>) -> Message {
        let mut route = RouteMessage::default();
        route.attributes.extend(destination.map(|address| RouteAttribute::Destination(RouteAddress::Inet(address))));
        Message::NewRoute(route)
    }

    #[test]
    fn any_other_interface_or_route_breaks_the_seal() {
        assert_eq!(way_out(&link(LOOPBACK, "lo")), None);
        assert_eq!(way_out(&route(Some(Ipv4Addr::LOCALHOST))), None);
        assert_eq!(way_out(&link(2, "eth0")).unwrap(), "the interface `eth0` beside `lo`");
        assert!(way_out(&route(None)).is_some());
        assert!(way_out(&route(Some(Ipv4Addr::new(192, 0, 2, 0)))).is_some());
    }
}
