//! The language server. Protocol types stop here, and `docs/protocol.md` is the reference.
//!
//! Notifications change the session in order, before their first await. Requests are answered off
//! the main thread, from a document's annotations. One thread follows the projects and tells the
//! editor what changed, and each project has one more for the jobs that build.
//!
//! The modules are layers, and each imports only from those before it in this table.
//!
//! | Modules | Job |
//! |---|---|
//! | `sync`, `errors` | Helpers |
//! | `command`, `ext`, `capabilities` | The types that go over the wire |
//! | `schema`, `job_queue`, `migration`, `annotations`, `document` | A project, and what there is to show in its files |
//! | `to_proto`, `from_proto`, `to_ext` | Conversions between Ferry's types and the protocol's |
//! | `settings`, `editor`, `session` | The state of one editor |
//! | `jobs`, `requests`, `ext_requests`, `execute`, `follow` | The work |
//! | `server`, `transport` | Routing messages to that work |

mod annotations;
mod capabilities;
mod command;
mod document;
mod editor;
mod errors;
mod execute;
mod ext;
mod ext_requests;
mod follow;
mod from_proto;
mod job_queue;
mod jobs;
mod migration;
mod requests;
mod schema;
mod server;
mod session;
mod settings;
mod sync;
mod to_ext;
mod to_proto;
mod transport;

pub use transport::serve;
