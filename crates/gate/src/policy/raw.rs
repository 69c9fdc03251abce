//! A policy file as it is written. The comments on these types are the JSON schema's descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, SeqAccess};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::error::Fault;
use super::matcher::Access;
use crate::{Rule, Verdict};

/// The JSON schema of a policy file.
pub fn schema() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    settings.into_generator().into_root_schema_for::<File>().to_value()
}

/// What agents may do. It is laid over the built-in policy.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Toprope policy")]
pub struct File {
    /// The version of this format, which is 1.
    pub version: Option<At<u32>>,
    /// `unattended` adds the rules for an agent that nobody is watching.
    pub profile: Option<Profile>,
    /// The hosts that an unattended agent may reach. `*.example.com` means any subdomain.
    pub allowed_hosts: Option<List>,
    /// The hosts that an unattended agent may install from, in place of the public registries.
    pub allowed_registries: Option<List>,
    /// More names of ignored files and folders that tools can make again, as globs.
    pub build_output: Option<List>,
    /// More paths that hold credentials, written as in `.gitignore`.
    pub credential_stores: Option<List>,
    /// New verdicts for built-in rules, by id.
    #[serde(default)]
    #[schemars(schema_with = "verdicts_schema", !default)]
    pub verdicts: BTreeMap<Spanned<String>, Verdict>,
    pub git: Option<Git>,
    pub redact: Option<Redact>,
    pub scan: Option<Scan>,
    pub snapshots: Option<Snapshots>,
    pub approvals: Option<Approvals>,
    pub record: Option<Record>,
    pub rules: Option<Vec<At<CustomRule>>>,
    pub providers: Option<Vec<At<Provider>>>,
    pub classifier: Option<Classifier>,
}

fn verdicts_schema(generator: &mut SchemaGenerator) -> Schema {
    let verdict = generator.subschema_for::<Verdict>();
    let property = |rule: &Rule| {
        (rule.id(), serde_json::json!({ "description": rule.about(), "allOf": [verdict] }))
    };
    let properties: BTreeMap<_, _> = Rule::ALL.iter().map(property).collect();
    json_schema!({ "type": "object", "properties": properties, "additionalProperties": false })
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Default,
    Unattended,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Git {
    /// Whether a hard reset and its kin may run when they would discard nothing.
    pub discard: Option<Discard>,
    /// Globs of branches to protect besides `main`, `master`, `production` and `release*`.
    pub protected_branches: Option<List>,
    /// The glob of the branches that belong to agents; `agent/*` unless set.
    pub namespace: Option<At<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Discard {
    WhenClean,
    Never,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Redact {
    /// Regular expressions whose matches are secrets: masked before text is stored or sent, and
    /// kept out of commits.
    pub patterns: Option<List>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Scan {
    /// The fingerprints of findings that may be committed and pushed, as `toprope scan` prints them.
    pub allow: Option<List>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Snapshots {
    /// Paths whose content is never saved, written as in `.gitignore`.
    pub exclude: Option<List>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Approvals {
    /// How many seconds the hook waits for a person's answer, up to 570. With 0 it does not wait.
    pub wait: Option<At<f64>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Record {
    /// Whether notes also hold free text: commands, the last stated plan, and reasons.
    pub detail: Option<bool>,
    /// The trailers of a commit with an agent's work, such as `Assisted-by: {agent} ({model})`.
    /// An empty list turns them off.
    pub trailers: Option<List>,
}

/// The keys that say what a rule or a provider applies to.
pub struct Keys {
    pub program: Option<List>,
    pub verbs: Option<List>,
    pub target: Option<At<String>>,
    pub path: Option<List>,
    pub access: Option<At<Access>>,
    pub mcp: Option<List>,
    pub regex: Option<At<String>>,
    pub unless: Option<At<String>>,
}

/// Adds the fields of [`Keys`] to a struct. Serde's `flatten` would lose the places of values, and
/// let unknown keys through.
macro_rules! with_keys {
    ($(#[$attribute:meta])* pub struct $name:ident { $($field:tt)* }) => {
        $(#[$attribute])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub struct $name {
            $($field)*
            /// Globs of a program's base name.
            program: Option<List>,
            /// The program's first words and any options, such as `db reset` or `push --force`.
            verbs: Option<List>,
            /// A regular expression searched in where the program acts, such as `context=prod`.
            target: Option<At<String>>,
            /// Paths, written as in `.gitignore`.
            path: Option<List>,
            /// Which uses of `path` count; `write` unless set.
            access: Option<At<Access>>,
            /// Globs of an MCP tool's name, bare or as `mcp__SERVER__NAME`.
            mcp: Option<List>,
            /// A regular expression that must occur in the arguments, the path or the tool's name.
            /// Without `program`, `path` or `mcp` it is searched in the whole command line.
            regex: Option<At<String>>,
            /// A regular expression that must not occur there.
            unless: Option<At<String>>,
        }

        impl $name {
            pub fn take_keys(&mut self) -> Keys {
                Keys {
                    program: self.program.take(),
                    verbs: self.verbs.take(),
                    target: self.target.take(),
                    path: self.path.take(),
                    access: self.access.take(),
                    mcp: self.mcp.take(),
                    regex: self.regex.take(),
                    unless: self.unless.take(),
                }
            }
        }
    };
}

with_keys! {
    /// A rule of your own.
    pub struct CustomRule {
        /// The name under which it is reported.
        pub id: At<String>,
        /// With `allow`, what it matches is exempt from the built-in rules.
        pub verdict: Verdict,
        /// Why, as the agent and the person are told.
        pub reason: Option<String>,
        /// A safe way to the same goal.
        pub instead: Option<String>,
        /// Commands, paths or tool names that it must match; `toprope policy show` checks them.
        pub should_match: Option<List>,
        /// Commands, paths or tool names that it must not match.
        pub should_not_match: Option<List>,
    }
}

with_keys! {
    /// A program that is asked about the calls that it matches, and can tighten their verdict.
    pub struct Provider {
        pub name: At<String>,
        /// The program and its arguments. No shell reads them.
        pub command: At<Vec<String>>,
        /// How many seconds it has to answer; 10 unless set.
        pub timeout: Option<At<f64>>,
        /// The ids of built-in rules whose hit starts it.
        pub rules: Option<List>,
    }
}

/// A model of your own that is asked about calls that the gate could not read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Classifier {
    /// Set it to false to keep the settings and turn the classifier off.
    pub enabled: Option<bool>,
    pub api: Api,
    /// The endpoint's base URL; the vendor's own unless set.
    pub url: Option<At<String>>,
    pub model: String,
    /// The variable that holds the key; `OPENAI_API_KEY` or `ANTHROPIC_API_KEY` unless set.
    pub key_variable: Option<At<String>>,
    /// How many seconds it has to answer; 30 unless set.
    pub timeout: Option<At<f64>>,
}

/// The protocol that a model's endpoint speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    OpenAi,
    Anthropic,
}

/// A value with its place in the file.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct At<T>(pub Spanned<T>);

impl<T> At<T> {
    pub fn get(&self) -> &T {
        self.0.get_ref()
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    pub fn fault(&self, message: impl Into<String>, help: impl Into<String>) -> Fault {
        Fault::new(self.0.span(), message, help)
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// One string, or a list of them.
pub type List = At<Strings>;

/// One string, or a list of them.
#[derive(JsonSchema)]
pub enum Strings {
    #[serde(untagged)]
    One(String),
    #[serde(untagged)]
    Many(Vec<At<String>>),
}

impl List {
    pub fn into_items(self) -> Vec<At<String>> {
        let span = self.0.span();
        match self.into_inner() {
            Strings::One(item) => vec![At(Spanned::new(span, item))],
            Strings::Many(items) => items,
        }
    }
}

// Serde's own untagged enums buffer their content, which loses the places of the items.
impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Strings;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E>(self, item: &str) -> Result<Strings, E> {
                Ok(Strings::One(item.to_owned()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Strings, A::Error> {
                let items = std::iter::from_fn(|| items.next_element().transpose());
                items.collect::<Result<_, _>>().map(Strings::Many)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
