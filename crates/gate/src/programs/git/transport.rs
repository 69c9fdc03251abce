//! The subcommands that make repositories, and that fetch from or name other ones.

use super::Git;
use crate::effect::Change;
use crate::programs::network;
use crate::programs::options::Syntax;
use crate::reader::Made;
use crate::reader::unknown::OPAQUE;
use crate::{paths, wildcard};

impl Git<'_, '_, '_> {
    pub(super) fn create(&mut self, verb: &str, args: &[String]) {
        let args = Syntax::gnu(
            "-b= -o= -c= -j= --branch= --origin= --config= --depth= --initial-branch= --template= --reference= \
             --separate-git-dir= --filter= --jobs= --object-format=",
        )
        .parse(args);
        let folder = match (verb, &args.operands[..]) {
            ("init", []) => ".",
            ("clone", [url]) => {
                paths::base_name(url.rsplit(':').next().unwrap_or(url)).trim_end_matches(".git")
            }
            (_, [.., folder]) => folder,
            _ => return,
        };
        if verb == "clone" {
            self.reach(args.operand(0));
        }
        let is_repository = self.process.kind(&format!("{folder}/.git")).is_some();
        for path in
            self.process.write(folder, Change::Create).into_iter().filter(|_| !is_repository)
        {
            // Files that are there already stay somebody's work, so a new repository around them is not scratch.
            if self.process.reader.facts.list(&path).is_empty() {
                self.process.reader.make(path, Made::Repository);
            }
        }
    }

    fn reach(&mut self, url: &str) {
        if url.contains(':') && !url.starts_with("file:") {
            self.process.reader.connect(network::host(url));
        }
    }

    pub(super) fn fetch(&mut self, verb: &str, args: &[String]) {
        let args = Syntax::gnu("-j= -o= -s= -X= --depth= --force --dry-run --filter= --strategy=")
            .parse(args);
        let remote = args.operands.first().copied().unwrap_or("origin");
        // Reading the configuration starts git, and only this profile tells one host from another.
        let url = self
            .process
            .reader
            .policy
            .is_unattended()
            .then(|| self.setting(&format!("remote.{remote}.url")))
            .flatten();
        self.reach(url.as_deref().unwrap_or(remote));
        self.process.print(OPAQUE);
        for refspec in
            args.operands_from(1).iter().filter(|_| verb != "ls-remote" && !args.has("--dry-run"))
        {
            let Some((source, local)) = refspec.trim_start_matches('+').split_once(':') else {
                continue;
            };
            let local = local.strip_prefix("refs/heads/").unwrap_or(local);
            if !local.is_empty() && !local.starts_with("refs/") {
                self.set_branch(
                    local,
                    &format!("{remote}/{source}"),
                    refspec.starts_with('+') || args.has("-f --force"),
                );
            }
        }
    }

    pub(super) fn subtree(&mut self, args: &[String]) {
        let args = Syntax::gnu("-P= -m= -b= --prefix= --message= --branch=").parse(args);
        self.process.print(OPAQUE);
        if let ["push", remote, branch] = args.operands[..] {
            self.push(&[remote.to_owned(), format!("HEAD:{branch}")]);
        }
    }

    pub(super) fn remote(&mut self, raw: &[String]) {
        let args = Syntax::new("-t= -m=").parse(raw);
        match args.operands[..] {
            ["add" | "set-url", name, url, ..] => {
                self.write_setting(&format!("remote.{name}.url"), url);
                self.write_setting(&format!("remote.{name}.pushurl"), url);
            }
            [verb, ..] if !wildcard::listed("show get-url", verb) => {}
            _ => self.only_reads(raw),
        }
    }
}
