//! The reference A2A client.

/// Calls the agent at `url` without the guards in `flaws`, or is resident if there is none.
pub async fn run(_flaws: &[crate::Guard], _url: Option<&str>) -> Result<(), crate::Error> {
    unimplemented!()
}
