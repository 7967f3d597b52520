//! Output files, written whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    |source| Error::Write { path: path.into(), source }
}

/// Where `path` really is, through links, whether or not it exists yet.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let whole = std::path::absolute(path)?;
        let (folder, name) =
            whole.parent().zip(whole.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
        Ok(folder.canonicalize()?.join(name))
    })
}

/// Refuses, before any work is done, outputs that cannot be made or would replace an input or
/// each other.
pub fn check_outputs(inputs: &[&Path], outputs: &[&Path]) -> Result<()> {
    let mut taken: Vec<PathBuf> =
        inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
    for output in outputs {
        let place = resolved(output).map_err(failure(output))?;
        if taken.contains(&place) {
            return Err(failure(output)(io::Error::other(
                "it is also an input or another output; choose another name",
            )));
        }
        if output.exists() && !place.is_file() {
            return Err(failure(output)(io::Error::other(
                "it is a folder or a device; name a file",
            )));
        }
        taken.push(place);
    }
    Ok(())
}

/// Writes each file beside its place, and moves them in only when all are complete.
pub fn write_files(files: &[(&Path, String)]) -> Result<()> {
    check_outputs(&[], &files.iter().map(|file| file.0).collect::<Vec<_>>())?;
    let stage = |path: &Path, contents: &str| {
        let place = resolved(path)?;
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut file =
            tempfile::Builder::new().make_in(place.parent().unwrap_or(&place), create)?;
        if let Ok(existing) = place.metadata() {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(contents.as_bytes())?;
        file.as_file().sync_all()?;
        Ok((file, place))
    };
    let staged = files.iter().map(|(path, contents)| stage(path, contents).map_err(failure(path)));
    for (file, place) in staged.collect::<Result<Vec<_>>>()? {
        file.persist(&place).map_err(|error| failure(&place)(error.error))?;
    }
    Ok(())
}
