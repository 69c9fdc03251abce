//! Turns a tool's name and input into calls, by way of each agent's table of tools.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toprope_gate::{Action, Call};

use crate::EventError;
use crate::fields::{Fields, Keys};

/// An MCP input larger than this is kept as one text, since a tree of values can take 30 times
/// the memory of its JSON.
const LARGEST_MCP_TREE: usize = 2 << 20;

/// What a tool does, and the keys of its input that say to what.
#[derive(Clone, Copy)]
pub(crate) enum Tool {
    Shell {
        command: Keys,
        directory: Keys,
    },
    Read(Keys),
    /// Searches a file or folder, by default the current one, narrowed by a glob.
    Search {
        paths: Keys,
        glob: Keys,
    },
    Write {
        path: Keys,
        content: Keys,
    },
    Edit(Keys),
    /// Writes the whole content if the input has it, and otherwise edits.
    WriteOrEdit {
        path: Keys,
        content: Keys,
    },
    Delete(Keys),
    Patch(Keys),
    Fetch(Keys),
    Custom(fn(&Fields, &Path) -> Result<Vec<Action>, EventError>),
    Inert,
}

/// An agent's tools. Each row has the names that one tool goes by, separated by spaces.
pub(crate) type Tools = &'static [(&'static str, Tool)];

/// One use of a tool, as a payload describes it.
pub(crate) struct ToolUse<'a> {
    pub name: String,
    input_key: &'static str,
    /// The input as JSON text.
    input: Cow<'a, str>,
    cwd: &'a Path,
}

impl<'a> ToolUse<'a> {
    pub fn of(payload: &Fields<'a>, cwd: &'a Path) -> Result<Self, EventError> {
        let name = payload.name(&["tool_name", "toolName"])?;
        let keys = &["tool_input", "toolArgs", "toolInput"];
        let (input_key, json) = payload.find(keys).ok_or_else(|| payload.missing(keys))?;
        // Cursor, and older versions of Copilot, send the object encoded in a string.
        let input = if json.starts_with("\"{") { payload.text(keys)?.into() } else { json.into() };
        Ok(Self { name, input_key, input, cwd })
    }

    /// The calls that `tools` make of it. Another name is an MCP tool if `mcp` splits it into a
    /// server and a tool, and unknown otherwise.
    pub fn calls(
        &self,
        tools: Tools,
        mcp: impl FnOnce(&str) -> Option<(String, String)>,
    ) -> Result<Vec<Call>, EventError> {
        let row = tools.iter().find(|(names, _)| names.split(' ').any(|name| name == self.name));
        let action = match row {
            None => mcp(&self.name).map_or(Action::Unknown, |(server, name)| Action::Mcp {
                server,
                name,
                input: self.mcp_input(),
            }),
            Some((_, Tool::Inert)) => Action::Inert,
            // Copilot sends a patch as a bare string, and calls it `Edit` in Claude Code's hooks.
            Some((_, Tool::Patch(_) | Tool::Edit(_))) if self.input.starts_with('"') => {
                let text = serde_json::from_str(&self.input).map_err(EventError::NotJson)?;
                Action::Patch { text }
            }
            Some((_, tool)) => {
                let input = Fields::of_field(self.input_key, &self.input)?;
                return tool.calls(&self.name, &input, self.cwd);
            }
        };
        Ok(vec![Call { tool: self.name.clone(), cwd: self.cwd.into(), action }])
    }

    fn mcp_input(&self) -> Value {
        let tree =
            (self.input.len() <= LARGEST_MCP_TREE).then(|| serde_json::from_str(&self.input));
        tree.and_then(Result::ok).unwrap_or_else(|| Value::String(self.input.to_string()))
    }
}

impl Tool {
    pub fn calls(self, name: &str, input: &Fields, cwd: &Path) -> Result<Vec<Call>, EventError> {
        let mut cwd = cwd.to_path_buf();
        let actions = match self {
            Self::Shell { command, directory } => {
                cwd.push(input.optional_text(directory)?.unwrap_or_default());
                cwd = cwd.components().collect();
                vec![Action::Shell { command: input.text(command)? }]
            }
            Self::Read(keys) => {
                let paths: Vec<_> = input.list(keys)?.into_iter().map(PathBuf::from).collect();
                if paths.is_empty() {
                    return Err(input.missing(keys));
                }
                vec![Action::Read { paths }]
            }
            Self::Search { paths, glob } => vec![search(input.list(paths)?, input.hint(glob))],
            Self::Write { path, content } => {
                vec![Action::Write {
                    path: input.name(path)?.into(),
                    content: input.text(content)?,
                }]
            }
            Self::WriteOrEdit { path, content } => {
                let tool = if input.has(content) {
                    Self::Write { path, content }
                } else {
                    Self::Edit(path)
                };
                return tool.calls(name, input, &cwd);
            }
            Self::Edit(path) => vec![Action::Edit { path: input.name(path)?.into() }],
            Self::Delete(path) => vec![Action::Delete { path: input.name(path)?.into() }],
            Self::Patch(text) => vec![Action::Patch { text: input.text(text)? }],
            Self::Fetch(url) => vec![Action::Fetch { url: input.name(url)? }],
            Self::Custom(actions) => actions(input, &cwd)?,
            Self::Inert => vec![Action::Inert],
        };
        let call = |action| Call { tool: name.into(), cwd: cwd.clone(), action };
        Ok(actions.into_iter().map(call).collect())
    }
}

/// The glob is given as a path of its own, so that a search in `.env` alone is a read of `.env`.
fn search(mut roots: Vec<String>, glob: Option<String>) -> Action {
    roots.retain(|root| !root.is_empty());
    if roots.is_empty() {
        roots.push(".".into());
    }
    let mut paths: Vec<_> = roots.iter().map(PathBuf::from).collect();
    if let Some(glob) = glob.filter(|glob| !glob.starts_with('!')) {
        let glob = glob.trim_start_matches("**/").trim_start_matches('/');
        paths.extend(roots.iter().map(|root| Path::new(root).join(glob)));
    }
    Action::Read { paths }
}

/// Splits `PREFIX SERVER SEPARATOR TOOL`.
pub(crate) fn split_mcp(name: &str, prefix: &str, separator: &str) -> Option<(String, String)> {
    let rest = name.strip_prefix(prefix)?;
    let (server, tool) = rest.split_once(separator).unwrap_or(("", rest));
    Some((server.into(), tool.into()))
}
