//! An MCP server on standard input and output, which answers for one repository.
//!
//! A tool is a function from a typed input to a typed output, listed in `reading` or `writing`.

mod reading;
mod record;
mod tool;
mod writing;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use toprope_core::Environment;
use toprope_core::config::{Config, ConfigError};
use toprope_core::governed::{self, Governed};
use toprope_git::Repository;

use self::tool::Tool;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("{} is not in a git worktree; start the server in one, or pass --repo", .0.display())]
    NoRepository(PathBuf),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Governed(#[from] governed::Error),
    #[error("the conversation with the MCP client broke off")]
    Connection(#[source] Box<dyn Error + Send + Sync>),
}

/// What every tool is given.
struct Context {
    environment: Environment,
    repository: Repository,
    git: Governed,
    may_write: bool,
}

struct Server {
    context: Arc<Context>,
    tools: Vec<Tool>,
}

/// Serves the repository around `start` until the client leaves. Unless it `may_write`, it writes
/// no file.
pub fn serve(environment: &Environment, start: &Path, may_write: bool) -> Result<(), ServeError> {
    let repository = Repository::discover(start).filter(|it| !it.is_bare() && start.exists());
    let repository = repository.ok_or_else(|| ServeError::NoRepository(start.into()))?;
    let mut tools = reading::tools();
    tools.extend(record::tools());
    if may_write {
        tools.extend(writing::tools(&Config::load(environment)?.git, &repository));
    }
    let git = Governed::open(environment, repository.root())?;
    let context =
        Arc::new(Context { environment: environment.clone(), repository, git, may_write });
    Server { context, tools }.run().map_err(ServeError::Connection)
}

impl Server {
    fn run(self) -> Result<(), Box<dyn Error + Send + Sync>> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            match self.serve(rmcp::transport::stdio()).await {
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                running => Ok(running?.waiting().await.map(drop)?),
            }
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let root = self.context.repository.root().display();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("toprope", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("These tools answer for the git repository at {root}."))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(|tool| tool.definition.clone()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.definition.name == request.name);
        let unknown =
            || ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None);
        let (tool, context) = (tool.ok_or_else(unknown)?.clone(), self.context.clone());
        let call = move || tool.call(&context, request.arguments.unwrap_or_default().into());
        let result = tokio::task::spawn_blocking(call).await;
        result.map(Into::into).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}
