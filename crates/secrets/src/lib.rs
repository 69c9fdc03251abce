//! What a secret looks like: token rules, redaction and credential paths.
//!
//! The rules are static data, so nothing is compiled or built before the first byte is read.
//!
//! ```
//! let command = "curl -u dev:hunter2 https://example.com";
//! assert_eq!(toprope_secrets::redact(command), "curl -u dev:[redacted] https://example.com");
//! ```

mod assignments;
mod command_line;
mod content;
mod encodings;
mod names;
mod pattern;
mod redact;
mod rules;
mod scan;
mod shape;
mod special;
mod stores;
mod values;

pub use content::{Secret, secrets_in};
pub use encodings::narrowed;
pub use names::is_secret_variable;
pub use pattern::Pattern;
pub use redact::{MASK, redact, redact_with};
pub use scan::{Finding, find};
pub use stores::{holds_secret, is_credential_store, is_sealed};
