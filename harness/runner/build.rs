//! Compiles the gRPC messages into descriptors, with no need for protoc.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).open_files(["a2a-1.0.proto", "a2a-0.3.proto"])?;
    let descriptors = PathBuf::from(std::env::var("OUT_DIR")?).join("a2a.descriptors");
    Ok(std::fs::write(descriptors, compiler.encode_file_descriptor_set())?)
}
