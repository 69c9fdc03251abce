//! The one queue of questions for a person: a small file each, changed only under a lock.

use std::fs::{self, File};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::error::At;
use crate::state_dir::{list, lock, write_json};
use crate::{Decision, Error, Event, StateDir, Workspace};

/// How long a request waits for its answer, and an approval for the session holds.
pub const REQUEST_LIFETIME: SignedDuration = SignedDuration::from_hours(24);
/// How long any other answer waits to be used.
pub const ANSWER_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

const VERSION: u32 = 1;

/// A call that waits for a person. Its text is redacted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub v: u32,
    pub id: String,
    pub time: Timestamp,
    pub expires: Timestamp,
    #[serde(flatten)]
    pub question: Question,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub agent: String,
    pub session: String,
    /// The number of the workspace whose journal gets the decision.
    pub workspace: u32,
    pub tool: String,
    /// In full.
    pub command: String,
    pub cwd: String,
    pub rule: String,
    pub reason: String,
    pub lost: Vec<String>,
    /// A digest of the exact call and its directory.
    pub call_digest: String,
    /// A digest of the rules that it met and of what it would destroy.
    pub stakes_digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub approved: bool,
    /// Whether it also answers the same question from the same session again.
    pub for_session: bool,
    pub by: String,
    pub reason: Option<String>,
}

/// The queue, locked until this is dropped.
pub struct Requests {
    state: StateDir,
    folder: PathBuf,
    _lock: File,
}

impl StateDir {
    pub fn requests(&self) -> Result<Requests, Error> {
        let folder = self.path().join("requests");
        Ok(Requests { _lock: lock(&folder.join("lock"))?, folder, state: self.clone() })
    }
}

impl Requests {
    /// All that have not expired, oldest first. The others are removed.
    pub fn all(&self) -> Result<Vec<Request>, Error> {
        let files = list(&self.folder)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut requests: Vec<Request> =
            files.filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).collect();
        let now = Timestamp::now();
        for expired in requests.extract_if(.., |request| request.expires <= now) {
            self.remove(&expired)?;
        }
        requests.sort_by_key(|request| request.time);
        Ok(requests)
    }

    /// Puts a call's question to the queue, and returns the request with any answer that it has.
    /// That uses the answer up. An earlier request for the same call with other stakes is void.
    pub fn ask(&self, question: &Question) -> Result<Request, Error> {
        let is_same_call = |request: &Request| {
            request.question.session == question.session
                && request.question.call_digest == question.call_digest
        };
        if let Some(earlier) = self.all()?.into_iter().find(is_same_call) {
            let is_current = earlier.question.stakes_digest == question.stakes_digest;
            if !is_current || earlier.answer.as_ref().is_some_and(|answer| !answer.for_session) {
                self.remove(&earlier)?;
            }
            if is_current {
                return Ok(earlier);
            }
        }
        let time = Timestamp::now();
        let seed = format!("{time} {} {}", question.session, question.call_digest);
        let id = blake3::hash(seed.as_bytes()).to_hex()[..8].to_owned();
        let request = Request {
            v: VERSION,
            id,
            time,
            expires: time + REQUEST_LIFETIME,
            question: question.clone(),
            answer: None,
        };
        write_json(&self.path_of(&request), &request)?;
        Ok(request)
    }

    /// Journals a person's answer, and leaves it for the call to find.
    pub fn answer(&self, mut request: Request, answer: Answer) -> Result<Request, Error> {
        let question = &request.question;
        self.state.journal_of(Workspace(question.workspace)).append(Event::Decision(Decision {
            request: request.id.clone(),
            approved: answer.approved,
            by: answer.by.clone(),
            session: Some(question.session.clone()),
            summary: Some(question.command.clone()),
            rule: Some(question.rule.clone()),
            reason: answer.reason.clone(),
        }))?;
        request.expires =
            Timestamp::now() + if answer.for_session { REQUEST_LIFETIME } else { ANSWER_LIFETIME };
        request.answer = Some(answer);
        write_json(&self.path_of(&request), &request)?;
        Ok(request)
    }

    fn remove(&self, request: &Request) -> Result<(), Error> {
        let path = self.path_of(request);
        fs::remove_file(&path).at(&path)
    }

    fn path_of(&self, request: &Request) -> PathBuf {
        self.folder.join(format!("{}.json", request.id))
    }
}
