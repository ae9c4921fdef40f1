//! How much memory the process may have. In a container that is far less than the machine's.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::boundary::system;

/// The least of the physical memory and every limit on the process, in bytes, less a sixteenth for
/// the application and the driver themselves. A program that fills the device must not be killed.
pub(crate) fn size() -> u64 {
    static SIZE: OnceLock<u64> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let read = |path: &Path| read_to_string(path).ok();
        let all = system::memory_size().min(cgroup_limit(&read).unwrap_or(u64::MAX));
        all - all / 16
    })
}

/// The lowest limit on the process's control group and its ancestors, in either version of cgroups.
fn cgroup_limit(read: &dyn Fn(&Path) -> Option<String>) -> Option<u64> {
    let groups = read(Path::new("/proc/self/cgroup"))?;
    let mounts = read(Path::new("/proc/self/mountinfo"))?;
    let files = mounts.lines().filter_map(|mount| limit_files(mount, &groups)).flatten();
    // A group with no limit has the word `max`.
    files.filter_map(|file| read(&file)?.trim().parse().ok()).min()
}

/// The files that hold those limits, if this line of `mountinfo` is a hierarchy that has them.
fn limit_files(mount: &str, groups: &str) -> Option<Vec<PathBuf>> {
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let (place, kind) = mount.split_once(" - ")?;
    let (is_version_2, file) = match kind.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => (true, "memory.max"),
        ["cgroup", _, options] if has_memory(options) => (false, "memory.limit_in_bytes"),
        _ => return None,
    };
    let group = groups.lines().find_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let is_ours = if is_version_2 { controllers.is_empty() } else { has_memory(controllers) };
        is_ours.then_some(Path::new(group))
    })?;
    // A container often has only its own part of the hierarchy mounted.
    let [_, _, _, root, mounted_at, ..] = place.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let ancestors = group.strip_prefix(root).ok()?.ancestors();
    Some(ancestors.map(|group| Path::new(mounted_at).join(group).join(file)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(files: &[(&str, &str)]) -> Option<u64> {
        let find = |path: &Path| files.iter().find(|file| Path::new(file.0) == path);
        cgroup_limit(&|path| find(path).map(|file| file.1.to_owned()))
    }

    #[test]
    fn the_lowest_limit_of_a_group_and_its_ancestors_holds() {
        let files = [
            ("/proc/self/cgroup", "0::/jobs/7/step\n"),
            ("/proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 none rw\n"),
            ("/sys/fs/cgroup/jobs/7/step/memory.max", "max\n"),
            ("/sys/fs/cgroup/jobs/memory.max", "9000\n"),
            ("/sys/fs/cgroup/jobs/8/memory.max", "10\n"),
            ("/sys/fs/cgroup/jobs/7/memory.max", "4096\n"),
        ];
        assert_eq!(limit(&files), Some(4096));
        assert_eq!(limit(&files[..5]), Some(9000));
        assert_eq!(limit(&files[..3]), None);
    }

    #[test]
    fn version_1_is_read_where_a_container_mounts_its_own_part() {
        let mounts = "1 0 0:1 /box/a /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n\
            2 0 0:2 /box/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
        let files = [
            ("/proc/self/cgroup", "5:cpu:/other\n4:memory:/box/a\n0::/\n"),
            ("/proc/self/mountinfo", mounts),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n"),
        ];
        assert_eq!(limit(&files), Some(512 << 20));
    }
}
