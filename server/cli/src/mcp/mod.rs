//! The MCP server: lets the assistant in someone's editor be the agent `external`.
//!
//! It offers only what a worker may do. Accepting, answering and waiving are a person's.

mod call;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use ferry_engine::task::{Request, Response};
use ferry_engine::{Host, Observer, Project, Session};
use ferry_model::case::Bytes;
use ferry_model::task::{Report, Status};
use ferry_model::{Context, Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const INSTRUCTIONS: &str = "Ferry migrates a C program to safe Rust, one level at a time. Call next_task, do what \
    its prompt says in its dir, and call report_task; then repeat. Where a prompt names the commands `ferry check`, \
    `ferry try` and `ferry task done`, the tools check, try and report_task do the same. Git ignores the \
    task's dir, so if a file tool refuses it for that, use the shell.";

/// Serves one client on stdio, until it leaves. With `is_call`, does one call for such a server.
pub(crate) fn run(context: &crate::Context, is_call: bool) -> Result<()> {
    if is_call {
        return call::answer(|name, arguments, observer| {
            use_tool(&context.project_as_it_is()?, name, arguments, observer)
        });
    }
    let root = context.project_as_it_is()?.paths.root;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .cannot("start the MCP server")?;
    let served = runtime.block_on(async {
        let service = Server { root, host: context.host.clone() }
            .serve(rmcp::transport::stdio())
            .await
            .cannot("greet the MCP client")?;
        service.waiting().await.map(drop).cannot("serve the MCP client")
    });
    runtime.shutdown_background();
    served
}

struct Server {
    root: PathBuf,
    host: Host,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NextTask {
    /// How long to wait for a task while the gates run. By default, 45.
    wait_seconds: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReportTask {
    /// The task's id.
    id: u32,
    /// done, more-work, blocked, infeasible or bad-test.
    status: String,
    /// What you did or found.
    #[serde(default)]
    message: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Check {
    /// Run only this case.
    case: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Try {
    /// The program's arguments.
    #[serde(default)]
    args: Vec<String>,
    /// Its standard input.
    #[serde(default)]
    stdin: String,
    /// Files that the arguments name: each plain file name with its text.
    #[serde(default)]
    files: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ferry", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![
            tool::<NextTask>("next_task", "The open task: its id, role, level, folder and prompt."),
            tool::<ReportTask>(
                "report_task",
                "Ends a task. The gates then judge what its folder holds.",
            ),
            tool::<Check>(
                "check",
                "Audits, builds and tests the open task's crate, or else rust/.",
            ),
            tool::<Try>("try", "Runs the C program and the Rust side by side on one input."),
            tool::<Nothing>("status", "The levels, what waits for a person, and the spend."),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let called = call::make(&self.root, &self.host, request, &context).await;
        let result = match called.map_err(|why| ErrorData::internal_error(why.to_string(), None))? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}

fn tool<Arguments: JsonSchema + 'static>(name: &'static str, description: &'static str) -> Tool {
    Tool::new(name, description, JsonObject::new()).with_input_schema::<Arguments>()
}

fn use_tool(
    project: &Project,
    tool: &str,
    arguments: JsonObject,
    observer: &dyn Observer,
) -> Result<String> {
    match tool {
        "next_task" => {
            let NextTask { wait_seconds } = read(arguments)?;
            observer.step("waiting for a task");
            match project.next_task(Duration::from_secs(wait_seconds.unwrap_or(45).into()))? {
                Some(offer) => json(&offer),
                None => Ok(format!("no open task: {}", project.why_no_task()?)),
            }
        }
        "report_task" => {
            let ReportTask { id, status, message } = read(arguments)?;
            project.report_task(id, &Report { status: status.parse::<Status>()?, message })?;
            Ok(format!("task {id} is reported"))
        }
        "check" => work(project, Request::Check { case: read::<Check>(arguments)?.case }, observer),
        "try" => {
            let Try { args, stdin, files } = read(arguments)?;
            let files = files.into_iter().map(|(name, text)| (name, Bytes(text.into()))).collect();
            work(project, Request::Try { args, stdin: stdin.into(), files }, observer)
        }
        "status" => json(&project.status()?),
        _ => Err(Error::usage(format!("there is no tool `{tool}`"))
            .hint("decisions are a person's, in their editor or terminal")),
    }
}

fn work(project: &Project, request: Request, observer: &dyn Observer) -> Result<String> {
    let state = project.state()?;
    let desk = state.task.as_ref().map(|open| project.paths.workdir(open.task.stage.role()));
    let candidate = project.candidate(desk.as_ref().unwrap_or(&project.paths.root))?;
    if let Request::Check { .. } = request
        && let Some(response) = project.check_first_cases(&candidate.dir, observer)?
    {
        return Ok(response.text);
    }
    Session::open(project, observer)?.serve(&candidate, request).map(|Response { text, .. }| text)
}

fn read<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into())
        .map_err(|error| Error::usage(error.to_string()).hint("see the tool's schema"))
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value).cannot("encode the answer")
}
