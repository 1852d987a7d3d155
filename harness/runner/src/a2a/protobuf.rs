//! gRPC's framed protobuf, to and from the JSON that transcripts hold.

use std::sync::LazyLock;

use prost_reflect::prost::Message;
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde_json::Value;

pub(crate) const MEDIA_TYPE: &str = "application/grpc";
/// Two bytes of protobuf can be a whole message, so this is lower than the limit for other bodies.
const LARGEST_MESSAGE: usize = 1 << 20;
/// A flag for compression, and the length.
const PREFIX: usize = 5;

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let descriptors = include_bytes!(concat!(env!("OUT_DIR"), "/a2a.descriptors"));
    DescriptorPool::decode(&descriptors[..]).expect("the build script made them")
});

/// The messages of one gRPC method.
#[derive(Debug, Clone)]
pub(crate) struct Rpc {
    pub request: Codec,
    pub response: Codec,
}

/// One type of message.
#[derive(Debug, Clone)]
pub(crate) struct Codec(MessageDescriptor);

impl Rpc {
    /// The method whose path is the end of `path`.
    pub fn at(path: &str) -> Option<Self> {
        let (rest, name) = path.rsplit_once('/')?;
        let service = POOL.get_service_by_name(rest.rsplit('/').next()?)?;
        let method = service.methods().find(|method: &MethodDescriptor| method.name() == name)?;
        Some(Self { request: Codec(method.input()), response: Codec(method.output()) })
    }
}

impl Codec {
    /// `json` as one frame. Members that the type lacks are left out.
    pub fn frame(&self, json: &Value) -> Result<Vec<u8>, String> {
        let lenient = DeserializeOptions::new().deny_unknown_fields(false);
        let message = DynamicMessage::deserialize_with_options(self.0.clone(), json, &lenient);
        let bytes = message.map_err(|error| format!("a message that protobuf cannot carry: {error}"))?.encode_to_vec();
        let length = u32::try_from(bytes.len()).map_err(|error| error.to_string())?;
        Ok([&[0][..], &length.to_be_bytes(), &bytes].concat())
    }

    /// Takes the first frame off `bytes`, if all of it has come.
    pub fn unframe(&self, bytes: &mut Vec<u8>) -> Result<Option<Value>, String> {
        let Some(&[is_compressed, ref length @ ..]) = bytes.first_chunk::<PREFIX>() else { return Ok(None) };
        let length = u32::from_be_bytes(*length) as usize;
        if is_compressed != 0 {
            return Err("a compressed gRPC message, although no compression was offered".to_owned());
        }
        if length > LARGEST_MESSAGE {
            return Err(format!("a gRPC message over the limit of {} MiB", LARGEST_MESSAGE >> 20));
        }
        let Some(frame) = bytes.get(PREFIX..PREFIX + length) else { return Ok(None) };
        let unreadable = |error: &dyn std::error::Error| format!("a gRPC message that cannot be read: {error}");
        let message = DynamicMessage::decode(self.0.clone(), frame).map_err(|error| unreadable(&error))?;
        bytes.drain(..PREFIX + length);
        serde_json::to_value(message).map(Some).map_err(|error| unreadable(&error))
    }
}

#[cfg(test)]
mod tests {
    use hopcheck_core::Revision;
    use hopcheck_core::wire::a2a::Method;
    use serde_json::json;

    use super::*;

    fn get_task() -> Codec {
        Rpc::at(&Method::Get.grpc_path(Revision::A2a10)).unwrap().request
    }

    #[test]
    fn each_operation_has_its_messages_but_for_the_listing_that_0_3_lacks() {
        for version in Revision::A2a10.siblings() {
            for &method in Method::ALL {
                let is_lacking = (version, method) == (Revision::A2a03, Method::List);
                assert_eq!(Rpc::at(&method.grpc_path(version)).is_none(), is_lacking, "{method} in {version}");
            }
        }
    }

    #[test]
    fn a_frame_is_read_only_once_it_is_whole() {
        let frame = get_task().frame(&json!({"id": "t", "unheardOf": 1})).unwrap();
        assert_eq!(frame, [0, 0, 0, 0, 3, 0x12, 1, b't']);
        let mut bytes = frame[..7].to_vec();
        assert_eq!(get_task().unframe(&mut bytes), Ok(None));
        bytes.extend([b't', 0]);
        assert_eq!(get_task().unframe(&mut bytes), Ok(Some(json!({"id": "t"}))));
        assert_eq!(bytes, [0]);
    }

    #[test]
    fn a_huge_frame_is_refused_by_its_prefix() {
        assert!(get_task().unframe(&mut vec![0, 0xff, 0xff, 0xff, 0xff]).unwrap_err().contains("limit"));
    }
}
