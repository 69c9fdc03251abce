//! Which commits a push would send.

use super::{Git, Place};
use crate::effect::Outgoing;
use crate::programs::options::Arguments;
use crate::reader::unknown;
use crate::wildcard;

impl Git<'_, '_, '_> {
    pub(super) fn outgoing(
        &mut self,
        args: &Arguments,
        remote: &str,
        refspecs: &[String],
        mirrors: bool,
    ) -> Option<Outgoing> {
        let sources = refspecs.iter().map(|refspec| match refspec.trim_start_matches('+') {
            ":" => "refs/heads/*",
            refspec => refspec.split(':').next().unwrap_or(refspec),
        });
        let mut sources: Vec<&str> = sources.filter(|source| !source.is_empty()).collect();
        sources.extend(mirrors.then_some("refs/*"));
        sources.extend(args.has("--tags").then_some("refs/tags/*"));
        if sources.is_empty() || args.has("-d --delete") {
            return None;
        }
        let repository = match self.committing_place() {
            Place::In(repository) => repository,
            Place::Nowhere => return None,
            Place::Unknown => {
                self.report_unscanned("push from a repository");
                return None;
            }
        };
        let progress = self.progress(&repository);
        let (repository, head) = match progress.content.forked_from {
            Some(origin) => origin,
            None if progress.content.is_new => return None,
            None => (repository, self.on_disk("HEAD")),
        };
        let branch = self.current_branch(&repository).filter(|_| !progress.content.is_new);
        let mut revisions = Vec::new();
        for source in sources {
            let name = source.strip_prefix("refs/heads/").unwrap_or(source);
            if wildcard::listed("HEAD @", source) || Some(name) == branch.as_deref() {
                let base = progress.content.base.clone().filter(|_| head == "HEAD");
                revisions.push(base.unwrap_or(head.clone()));
                revisions.extend(progress.content.joined.iter().cloned());
                continue;
            }
            revisions.push(match source {
                "refs/tags/*" => "--tags".into(),
                _ if source.contains('*') => format!("--glob={source}"),
                _ => self.on_disk(source),
            });
            // The name may be one that this call has given to any of these.
            revisions.extend(progress.held.iter().cloned());
            revisions.extend(progress.content.is_new.then(|| head.clone()));
        }
        // Where the revision is known only later, it is one of those that exist now.
        for revision in revisions.iter_mut().filter(|revision| !unknown::is_known(revision)) {
            *revision = "--branches".into();
        }
        revisions.sort();
        revisions.dedup();
        Some(Outgoing {
            repository,
            remote: remote.to_owned(),
            revisions,
            messages: progress.content.messages,
        })
    }
}
