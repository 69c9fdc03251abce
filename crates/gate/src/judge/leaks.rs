//! Judges the content of commits and pushes.

use super::Judge;
use crate::Rule;
use crate::effect::abridged;
use crate::facts::Carrier;

impl Judge<'_> {
    pub(super) fn leaks(&mut self, carrier: Carrier) {
        let verb = match carrier {
            Carrier::Commit(_) => "commit",
            Carrier::Push(_) => "push",
        };
        let leaks = match self.facts.leaks(carrier, self.policy) {
            Ok(leaks) => leaks,
            Err(why) => {
                return self.hit(
                    Rule::Unscanned,
                    format_args!("{verb} what could not be scanned ({why})"),
                );
            }
        };
        for (rule, noun) in [
            (Rule::CommitSecret, "a secret"),
            (Rule::CommitCredentials, "a credential store"),
            (Rule::Unscanned, "content that cannot be scanned"),
        ] {
            let found: Vec<_> =
                leaks.iter().filter(|leak| leak.rule == rule).map(|leak| &leak.what).collect();
            if !found.is_empty() {
                self.hit(rule, format_args!("{verb} {noun} in {}", abridged(found.iter())));
            }
        }
    }
}
