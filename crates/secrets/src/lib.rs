//! What a secret looks like: token rules, redaction and credential paths.
