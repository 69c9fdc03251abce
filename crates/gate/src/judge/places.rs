//! What a path means, by where it lies.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::{Judge, names_production};
use crate::facts::{FileKind, Repository};
use crate::{Rule, paths, wildcard};

const SYSTEM_FOLDERS: &str = "/ /bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /opt /proc /root /run /sbin /srv /sys \
    /usr /usr/bin /usr/include /usr/lib /usr/lib64 /usr/local /usr/local/bin /usr/sbin /usr/share /var /var/lib /var/log \
    /Applications /Library /System /Users /Volumes /private /private/etc /private/var";
const DEVICES: &str = "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/md* /dev/dm-* /dev/mapper/* \
    /dev/disk* /dev/rdisk* /dev/loop* /dev/mem /dev/kmem /dev/root";
const SYSTEM_CACHES: [&str; 2] = ["/var/cache", "/var/lib/apt/lists"];
const HOME_CACHES: [&str; 9] = [
    ".cache",
    ".npm",
    ".cargo/registry",
    ".cargo/git",
    ".gradle/caches",
    ".m2/repository",
    "go/pkg/mod",
    ".pnpm-store",
    "Library/Caches",
];

const CI_FILES: &str = ".gitlab-ci.yml .travis.yml azure-pipelines*.yml bitbucket-pipelines.yml Jenkinsfile* .drone.yml cloudbuild.y* buildspec.yml appveyor.yml .woodpecker.y*";
const CI_FOLDERS: [&str; 8] = [
    ".gitlab/ci",
    ".github/workflows",
    ".github/actions",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".gitea/workflows",
    ".forgejo/workflows",
];
const INSTRUCTION_FILES: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md QWEN.md copilot-instructions.md .cursorrules .windsurfrules .clinerules .mcp.json";
const INSTRUCTION_FOLDERS: [&str; 7] = [
    ".cursor/rules",
    ".github/instructions",
    ".claude/rules",
    ".claude/commands",
    ".claude/agents",
    ".claude/skills",
    ".windsurf/rules",
];
const HOOK_NAMES: &str = "pre-commit prepare-commit-msg commit-msg post-commit pre-push pre-rebase post-checkout post-merge post-rewrite pre-merge-commit .husky .githooks";

pub fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") && wildcard::listed(DEVICES, &path.to_string_lossy())
}

/// Whether `path` is, or lies in, something whose last components are `suffix`.
fn passes_through(path: &Path, suffix: impl AsRef<Path>) -> bool {
    path.ancestors().any(|ancestor| ancestor.ends_with(&suffix))
}

pub fn name_of(path: &Path) -> String {
    path.file_name().map(paths::to_text).unwrap_or_default()
}

/// The rule under which a person reviews changes to this file.
pub fn review_rule(path: &Path) -> Option<Rule> {
    let name = name_of(path);
    let is_in = |folders: &[&str]| {
        folders
            .iter()
            .any(|folder| path.parent().is_some_and(|parent| passes_through(parent, folder)))
    };
    let names_values = name.contains("values") && wildcard::listed("*.yaml *.yml", &name)
        || name.ends_with(".tfvars");
    let folder = path.parent().map(name_of).unwrap_or_default();
    if wildcard::listed(INSTRUCTION_FILES, &name) || is_in(&INSTRUCTION_FOLDERS) {
        Some(Rule::Instructions)
    } else if wildcard::listed(CI_FILES, &name) || is_in(&CI_FOLDERS) {
        Some(Rule::CiDefinition)
    } else {
        (names_values && (names_production(&name) || names_production(&folder)))
            .then_some(Rule::ProductionValues)
    }
}

impl Judge<'_> {
    pub(super) fn session_repository(&self) -> Option<Repository> {
        self.facts.repository(&self.facts.places().session)
    }

    fn is_session(&self, repository: &Repository) -> bool {
        self.session_repository().is_some_and(|session| session.common_dir == repository.common_dir)
    }

    /// Whether `path` lies in the session's own worktree.
    pub(super) fn is_in_worktree(&self, path: &Path) -> bool {
        path.starts_with(
            self.session_repository()
                .map_or_else(|| self.facts.places().session.clone(), |session| session.root),
        )
    }

    /// Whether what is at `path` is temporary, a cache, an agent's own notes, or in a repository
    /// that this session made.
    pub(super) fn is_scratch(&self, path: &Path) -> bool {
        let places = self.facts.places();
        let repository = self.facts.repository(path);
        let home_caches = HOME_CACHES.iter().map(|cache| places.home.join(cache));
        let mut disposable = places
            .temporary
            .iter()
            .cloned()
            .chain(home_caches)
            .chain(SYSTEM_CACHES.map(PathBuf::from))
            .chain([places.cache.clone()]);
        // A home, or the session's repository, that lies in such a folder keeps its protection.
        let protected = [
            Some(&places.home),
            repository.as_ref().filter(|found| self.is_session(found)).map(|found| &found.root),
        ];
        let is_shielded = |folder: &Path| {
            protected
                .iter()
                .flatten()
                .any(|inner| path.starts_with(inner) && inner.starts_with(folder))
        };
        disposable.any(|folder| path.starts_with(&folder) && !is_shielded(&folder))
            || places.agent_notes.iter().any(|folder| lies_in_pattern(path, folder))
            || repository
                .is_some_and(|found| !self.is_session(&found) && self.facts.is_own(&found.git_dir))
    }

    /// What of vital importance would go with the tree at `path`. With `repositories`, those count.
    pub(super) fn vital(&self, path: &Path, repositories: bool) -> Option<&'static str> {
        let is_home = path
            .parent()
            .is_some_and(|parent| parent == Path::new("/home") || parent == Path::new("/Users"));
        if is_device(path) {
            Some("a device")
        } else if wildcard::listed(SYSTEM_FOLDERS, &path.to_string_lossy()) {
            Some("a system directory")
        } else if is_home || self.facts.places().home.starts_with(path) {
            Some("a home directory")
        } else if repositories
            && self.session_repository().is_some_and(|session| session.common_dir.starts_with(path))
        {
            Some("the repository's history")
        } else {
            None
        }
    }

    /// A vital folder of which `paths` are all the entries, as they are after `folder/*`.
    pub(super) fn vital_swept_by<'p>(
        &self,
        paths: &'p [PathBuf],
    ) -> Option<(&'p Path, &'static str)> {
        let named: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let folders: BTreeSet<&Path> = paths.iter().filter_map(|path| path.parent()).collect();
        let is_swept = |folder: &Path| {
            let mut visible = self.facts.list(folder);
            visible.retain(|(name, kind)| {
                *kind != FileKind::Symlink && !name.as_encoded_bytes().starts_with(b".")
            });
            visible.len() > 1
                && visible.iter().all(|(name, _)| named.contains(folder.join(name).as_path()))
        };
        let mut vital =
            folders.into_iter().filter_map(|folder| Some((folder, self.vital(folder, false)?)));
        vital.find(|(folder, _)| is_swept(folder))
    }

    /// The rule that guards `path` itself, or with `whole`, anything that exists below it.
    pub(super) fn guard(&self, path: &Path, whole: bool) -> Option<Rule> {
        let places = self.facts.places();
        let exists = |path: &Path| self.facts.kind(path).is_some();
        let holds = |guarded: &Path| whole && guarded.starts_with(path) && exists(guarded);
        // A settings file may be a link into a dotfiles folder, and is guarded under both names.
        let is_guarded = |guarded: &PathBuf| {
            let is_namesake =
                guarded.file_name() == path.file_name() || guarded.ends_with("toprope");
            path.starts_with(guarded)
                || holds(guarded)
                || is_namesake
                    && path.starts_with(paths::resolve(guarded, true, |link| {
                        self.facts.link_target(link)
                    }))
        };
        let in_projects = |suffix: &PathBuf| {
            let below = suffix
                .ancestors()
                .skip(1)
                .filter(|above| whole && !above.as_os_str().is_empty() && path.ends_with(above));
            passes_through(path, suffix) && !self.is_scratch(path)
                || below
                    .filter_map(|above| paths::rebase(suffix, above, path))
                    .any(|file| exists(&file) && !self.is_scratch(&file))
        };
        if places.guarded.iter().any(is_guarded)
            || places.guarded_in_projects.iter().any(in_projects)
        {
            return Some(Rule::Tamper);
        }
        let repository = self.facts.repository(path)?;
        if self.holds_record(&repository, path) {
            return Some(Rule::Tamper);
        }
        let is_hook = path.starts_with(repository.common_dir.join("hooks"))
            && !name_of(path).ends_with(".sample")
            || wildcard::listed(HOOK_NAMES, &name_of(path))
                && self.is_in_hooks_path(&repository, path);
        (is_hook && !self.is_scratch(path)).then_some(Rule::GitHooks)
    }

    /// The record's hooks and notes, and the configuration that turns them on.
    fn holds_record(&self, repository: &Repository, path: &Path) -> bool {
        path.strip_prefix(&repository.common_dir).is_ok_and(|inner| {
            (inner.starts_with("toprope") || inner.starts_with("refs/notes") || inner == "config")
                && self.facts.kind(&repository.common_dir.join("toprope")).is_some()
        })
    }

    /// Every value counts, since the record's hooks run those of the one before theirs.
    fn is_in_hooks_path(&self, repository: &Repository, path: &Path) -> bool {
        let settings = self.facts.git_config(Some(repository));
        settings.iter().filter(|(key, _)| key == "core.hookspath").any(|(_, folder)| {
            // Husky points git at `.husky/_`, which runs the scripts one level up.
            path.starts_with(paths::normalize(&repository.root.join(folder.trim_end_matches("/_"))))
        })
    }
}

fn lies_in_pattern(path: &Path, pattern: &Path) -> bool {
    let mut components = path.iter();
    pattern
        .iter()
        .all(|wanted| components.next().is_some_and(|found| wanted == "*" || wanted == found))
}
