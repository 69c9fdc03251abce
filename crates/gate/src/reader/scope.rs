//! The state that earlier steps leave for later ones, along one way through a command line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::unknown::{NUMBER, OPAQUE};
use crate::programs::git::Progress;

/// How many ways through a command line are followed apart before they are merged.
const MAX_WORLDS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// Lost when a subshell ends.
    pub shell: Shell,
    /// Outlives a subshell.
    pub history: Rc<History>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shell {
    pub cwd: String,
    pub directory_stack: Vec<String>,
    pub variables: Rc<BTreeMap<String, Variable>>,
    /// `$1` and so on.
    pub positional: Rc<Vec<String>>,
    pub machine: Machine,
    pub exits_on_error: bool,
    pub globs_hidden: bool,
    pub globs_deep: bool,
    /// The placeholder of a credential store that was loaded into the environment.
    pub loaded_store: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// One for a scalar.
    pub values: Vec<String>,
    pub exported: bool,
}

/// Where a command runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Machine {
    #[default]
    Here,
    /// Over `ssh` or in a running container, where nothing is known of any path.
    Elsewhere,
    /// A new container, in which only mounts hold anything: each has its place inside, and its
    /// source here if that is a folder.
    Container(Vec<(PathBuf, Option<PathBuf>)>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// Paths on the disk whose content has been moved elsewhere.
    pub vacated: Vec<PathBuf>,
    pub repositories: BTreeMap<PathBuf, Progress>,
    /// Git settings that were written, with lower-case keys.
    pub git_settings: Vec<(String, String)>,
    /// Contexts, namespaces and workspaces that an earlier step has chosen.
    pub chosen: BTreeMap<&'static str, String>,
}

/// One way through the command line so far.
#[derive(Clone, Debug, PartialEq)]
pub struct World {
    pub scope: Scope,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    Failure,
    Either,
    /// After `break` or `continue`.
    LeftLoop,
    Returned,
    Exited,
}

impl Status {
    pub fn goes_on(self) -> bool {
        matches!(self, Self::Success | Self::Failure | Self::Either)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Success => Self::Failure,
            Self::Failure => Self::Success,
            other => other,
        }
    }
}

impl Variable {
    fn is_number(&self) -> bool {
        matches!(&self.values[..], [value] if value == NUMBER || value.parse::<u64>().is_ok())
    }
}

impl Shell {
    pub fn set(&mut self, name: &str, values: Vec<String>, export: bool) {
        let exported = export || self.variables.get(name).is_some_and(|old| old.exported);
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), Variable { values, exported });
    }

    /// A variable that this command line has set.
    pub fn assigned(&self, name: &str) -> Option<&str> {
        Some(self.variables.get(name)?.values.first().map_or("", String::as_str))
    }
}

impl Scope {
    pub fn new(cwd: String) -> Self {
        Self { shell: Shell { cwd, ..Shell::default() }, history: Rc::default() }
    }

    pub fn ending(self, status: Status) -> World {
        World { scope: self, status }
    }

    pub fn history_mut(&mut self) -> &mut History {
        Rc::make_mut(&mut self.history)
    }

    /// Keeps only what is true of `other` too.
    pub fn merge(&mut self, other: &Self) {
        if self.history != other.history {
            self.history_mut().merge(&other.history);
        }
        let (shell, other) = (&mut self.shell, &other.shell);
        if shell.cwd != other.cwd {
            shell.cwd = OPAQUE.into();
        }
        if shell.positional != other.positional {
            shell.positional = Rc::new(vec![OPAQUE.into()]);
        }
        if shell.variables == other.variables {
            return;
        }
        let mine = Rc::clone(&shell.variables);
        for name in mine.keys().chain(other.variables.keys()) {
            let both = [mine.get(name), other.variables.get(name)];
            if both[0] != both[1] {
                let is_counter = both.iter().all(|one| one.is_some_and(Variable::is_number));
                shell.set(name, vec![if is_counter { NUMBER } else { OPAQUE }.into()], false);
            }
        }
    }
}

impl History {
    fn merge(&mut self, other: &Self) {
        self.vacated.retain(|path| other.vacated.contains(path));
        add_missing(&mut self.git_settings, &other.git_settings);
        for root in other.repositories.keys() {
            self.repositories.entry(root.clone()).or_default();
        }
        for (root, progress) in &mut self.repositories {
            progress.merge(other.repositories.get(root).unwrap_or(&Progress::default()));
        }
        for key in other.chosen.keys() {
            self.chosen.entry(key).or_insert_with(|| OPAQUE.into());
        }
        for (key, value) in &mut self.chosen {
            if other.chosen.get(key) != Some(value) {
                *value = OPAQUE.into();
            }
        }
    }
}

pub fn add_missing<T: Clone + PartialEq>(items: &mut Vec<T>, others: &[T]) {
    for other in others {
        if !items.contains(other) {
            items.push(other.clone());
        }
    }
}

/// Joins worlds that are alike, and if too many remain, those that differ least.
pub fn condense(worlds: Vec<World>) -> Vec<World> {
    let likenesses: [fn(&Scope, &Scope) -> bool; 3] =
        [|a, b| a == b, |a, b| a.shell.cwd == b.shell.cwd, |_, _| true];
    let mut worlds = worlds;
    for (round, alike) in likenesses.into_iter().enumerate() {
        if worlds.len() <= if round == 0 { 1 } else { MAX_WORLDS } {
            break;
        }
        let mut joined: Vec<World> = Vec::new();
        for world in worlds {
            let fits = |other: &&mut World| {
                (other.status == world.status || other.status.goes_on() && world.status.goes_on())
                    && alike(&other.scope, &world.scope)
            };
            match joined.iter_mut().find(fits) {
                Some(other) => {
                    other.scope.merge(&world.scope);
                    if other.status != world.status {
                        other.status = Status::Either;
                    }
                }
                None => joined.push(world),
            }
        }
        worlds = joined;
    }
    worlds
}

/// One scope that holds for all of `worlds`.
pub fn merged(worlds: Vec<World>) -> Option<Scope> {
    worlds.into_iter().map(|world| world.scope).reduce(|mut all, one| {
        all.merge(&one);
        all
    })
}
