//! `kb serve`

use std::io::Write;

use anyhow::{Context as _, Result};

use super::{Context, Exit};
use crate::web;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kb serve
  kb serve --listen 0.0.0.0:8080          for the whole network
  kb serve --allow-host kb.example.com    on loopback, behind a reverse proxy")]
pub struct Options {
    /// The address to listen on; port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: String,
    /// On loopback, also answer requests made to this host name
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
}

pub fn run(options: Options, context: &Context, out: &mut dyn Write) -> Result<Exit> {
    let knowledge = context.knowledge()?;
    let listener = std::net::TcpListener::bind(&options.listen)
        .with_context(|| format!("cannot listen on {}; choose another HOST:PORT with --listen", options.listen))?;
    let url = format!("http://{}", listener.local_addr()?);
    if context.json {
        crate::output::json::line(out, &serde_json::json!({ "url": url }))?;
    } else {
        writeln!(out, "listening on {url}")?;
    }
    super::close_with_caveats(&knowledge, out)?;
    web::serve(listener, knowledge, options.allow_host)?;
    Ok(Exit::Found)
}
