//! Downloads the marketing file, which has no licence and so is not in the repository.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const URL: &str = "https://raw.githubusercontent.com/veer064/Linear-Regression/\
    9831e65b2b5ec227e1a3350c087bbf747e35efbe/Market_Mix_Analysis-Sales_Prediction/mktmix.csv";
const SHA_256: &str = "36ad5f444498470a6f6bdfc0dec0122464947a175384b1431044610a8127ffff";

pub fn marketing() -> Result<()> {
    let path = crate::workspace(crate::marketing::REAL);
    download(ureq::Agent::config_builder(), URL, SHA_256, &path)?;
    crate::exhibit::print(&format!("{} is in place, and its hash matches.\n", path.display()))
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn download(
    client: ureq::config::ConfigBuilder<ureq::typestate::AgentScope>,
    url: &str,
    hash: &str,
    path: &Path,
) -> Result<()> {
    if let Ok(present) = std::fs::read(path) {
        ensure!(
            digest(&present) == hash,
            "{} is not the expected file; move it away first",
            path.display()
        );
        return Ok(());
    }
    let agent = client.timeout_global(Some(Duration::from_secs(60))).build().new_agent();
    let bytes = agent.get(url).call().and_then(|response| response.into_body().read_to_vec());
    let bytes = bytes.with_context(|| {
        format!("cannot download {url}; get it another way and give --marketing-data")
    })?;
    ensure!(
        digest(&bytes) == hash,
        "the download has SHA-256 {}, not {hash}; nothing was written",
        digest(&bytes)
    );
    Ok(confint::write_files(&[(path, String::from_utf8(bytes)?)])?)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// The SHA-256 of "abc", from FIPS 180-2.
    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn download_from_loopback(status: &'static str, body: &'static str, path: &Path) -> Result<()> {
        let server = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}/file.csv", server.local_addr()?);
        std::thread::spawn(move || {
            let stream = server.accept().unwrap().0;
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(&stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        });
        download(ureq::Agent::config_builder().proxy(None), &url, ABC, path)
    }

    #[test]
    fn only_the_expected_file_is_written_and_nothing_is_replaced() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("file.csv");
        let refusal =
            |status, body| download_from_loopback(status, body, &path).unwrap_err().to_string();
        assert!(refusal("200 OK", "abd").contains("SHA-256"));
        assert!(refusal("404 Not Found", "abc").contains("--marketing-data"));
        assert!(!path.exists());

        download_from_loopback("200 OK", "abc", &path)?;
        assert_eq!(std::fs::read_to_string(&path)?, "abc");
        std::fs::write(&path, "mine")?;
        assert!(refusal("200 OK", "abc").contains("move it away"));
        assert_eq!(std::fs::read_to_string(&path)?, "mine");
        Ok(())
    }
}
