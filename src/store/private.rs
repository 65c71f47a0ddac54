//! Files for their owner only, since records hold arguments and results.

use std::{fs, io, path::Path};

/// Makes the file and its folders. Fails if the file exists.
pub fn create(path: &Path) -> io::Result<fs::File> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
    file.write(true).create_new(true).open(path)
}

/// Never opens a file that exists: closing a handle to one in use would drop SQLite's locks on it.
pub fn ensure(path: &Path) -> io::Result<()> {
    // A restored copy often has a wider mode. One that belongs to another user is left as it is.
    #[cfg(unix)]
    if path.is_file() {
        use std::os::unix::fs::PermissionsExt;
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o600));
    }
    match create(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
