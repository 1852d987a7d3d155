//! A2A on the wire: its operations under each binding's names, and what their answers hold.

mod answer;
mod method;

pub use self::answer::{Failure, State, Task, grpc_as_http};
pub use self::method::Method;
