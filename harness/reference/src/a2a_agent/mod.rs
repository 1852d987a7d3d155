//! The reference A2A agent.

/// Serves without the guards in `flaws`, until the process is ended.
pub async fn serve(_flaws: &[crate::Guard]) -> Result<(), crate::Error> {
    unimplemented!()
}
