//! Telling whether a folder is shared with other machines.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{major, minor};

/// Network file systems, and those by which a virtual machine sees its host's folders.
const SHARED: &str = "9p afs beegfs ceph cifs drvfs fakeowner fuse.glusterfs fuse.grpcfuse \
    fuse.sshfs fuse.vmhgfs-fuse gpfs lustre nfs nfs4 smb3 vboxsf virtiofs";

/// The kind of the file system that holds `folder`, if other machines can use it too.
pub fn shared_file_system(folder: &Path) -> Option<&'static str> {
    let device = folder.metadata().ok()?.dev();
    let mounts = fs::read("/proc/self/mountinfo").ok()?;
    shared_kind(&String::from_utf8_lossy(&mounts), &format!("{}:{}", major(device), minor(device)))
}

fn shared_kind(mounts: &str, device: &str) -> Option<&'static str> {
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some(device))?;
    let kind = mount.split_once(" - ")?.1.split(' ').next()?;
    SHARED.split_whitespace().find(|shared| *shared == kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_is_found_by_its_device() {
        let mounts = "29 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
            61 29 0:52 / /home/a\\040-\\040b rw shared:9 master:2 - nfs4 files:/home rw\n\
            62 29 0:5 / /mnt/nfs rw - tmpfs nfs rw\n";
        let kinds = ["8:1", "0:52", "0:5", "9:9"].map(|device| shared_kind(mounts, device));
        assert_eq!(kinds, [None, Some("nfs4"), None, None]);
    }
}
