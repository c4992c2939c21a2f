//! Compiles every file under `proto/`, with no need for `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

const ROOT: &str = "../../../proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let files = glob::glob(&format!("{ROOT}/**/*.proto"))?.collect::<Result<Vec<_>, _>>()?;
    let descriptors = protox::compile(files, [ROOT])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    let own = (".ixward.registry.v1.WatchDirectoryResponse", "crate::WatchDirectoryResponse");
    let grpc = env::var_os("CARGO_FEATURE_GRPC").is_some();
    let generator = tonic_prost_build::configure().build_client(grpc).build_server(grpc);
    generator.bytes(".").extern_path(own.0, own.1).compile_fds(descriptors)?;
    Ok(())
}
