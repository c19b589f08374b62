//! Finds the token for a host. `GH_TOKEN` and `GITHUB_TOKEN` go to github.com alone, and no other variable does.

use std::process::{Command, Stdio};

use url::Url;

use crate::error::{Error, Result};
use crate::http;

const PUBLIC_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE_VARIABLES: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Deliberately not `Debug`.
pub(super) struct Token {
    pub(super) secret: String,
    /// `None` if it came from `gh`.
    pub(super) variable: Option<&'static str>,
}

/// Who chose the host.
#[derive(Clone, Copy)]
pub(super) enum Consent<'a> {
    /// The user, just now.
    Given,
    /// The store remembers it, perhaps from somebody else's export, with the variable that this
    /// store's user once sent there.
    Remembered(Option<&'a str>),
}

/// `github.com` for `api.github.com`.
pub(super) fn host_of(api: &Url) -> &str {
    let host = api.host_str().unwrap_or_default();
    host.strip_prefix("api.").filter(|host| *host == "github.com" || host.ends_with(".ghe.com")).unwrap_or(host)
}

/// For a request that works without one too.
pub(crate) fn if_there_is_one(api: &Url) -> Option<String> {
    find(api, Consent::Given).ok().map(|token| token.secret)
}

pub(super) fn find(api: &Url, consent: Consent<'_>) -> Result<Token> {
    let host = host_of(api);
    if api.scheme() != "https" && !http::is_loopback(api) {
        return Err(Error::Argument(format!(
            "no token is sent to {host} over plain HTTP, where anyone on the way could read it\n  give an https:// address"
        )));
    }
    let variables = allowed_variables(api, consent, std::env::var("GH_HOST").ok().as_deref());
    let from_environment = variables.iter().find_map(|&variable| {
        Some((std::env::var(variable).ok().filter(|secret| !secret.trim().is_empty())?, Some(variable)))
    });
    let (secret, variable) = from_environment.or_else(|| Some((from_gh(host)?, None))).ok_or_else(|| match variables.first() {
        Some(variable) => Error::NoToken { host: host.to_owned(), variable },
        None => Error::Argument(format!("no token is sent to {host}, which you have not given one for\n  if you trust that host, set GH_HOST to it and GH_ENTERPRISE_TOKEN, or run `gh auth login --hostname {host}`")),
    })?;
    let secret = secret.trim().to_owned();
    if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::BadToken {
            host: host.to_owned(),
            origin: variable.unwrap_or("gh").to_owned(),
            reason: "it holds spaces or special characters".to_owned(),
        });
    }
    Ok(Token { secret, variable })
}

fn allowed_variables(api: &Url, consent: Consent<'_>, configured_host: Option<&str>) -> Vec<&'static str> {
    if host_of(api) == "github.com" && api.scheme() == "https" {
        return PUBLIC_VARIABLES.to_vec();
    }
    let is_trusted = http::is_loopback(api) || (configured_host == Some(host_of(api)) && api.scheme() == "https");
    let is_allowed = |variable: &&str| match consent {
        Consent::Given => true,
        Consent::Remembered(earlier) => is_trusted || earlier == Some(*variable),
    };
    ENTERPRISE_VARIABLES.into_iter().filter(is_allowed).collect()
}

fn from_gh(host: &str) -> Option<String> {
    let mut command = Command::new("gh");
    // gh would answer with one of these for any host; only its stored logins are tied to one.
    for variable in PUBLIC_VARIABLES.iter().chain(&ENTERPRISE_VARIABLES) {
        command.env_remove(variable);
    }
    let output =
        command.args(["auth", "token", "--hostname", host]).stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout).ok().filter(|secret| output.status.success() && !secret.trim().is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remembered_host_gets_only_what_its_user_sent_it() {
        let allowed = |url: &str, consent, host| allowed_variables(&Url::parse(url).unwrap(), consent, host);
        let enterprise = "https://git.example.com/api/";
        assert_eq!(allowed("https://api.github.com/", Consent::Given, None), PUBLIC_VARIABLES);
        assert_eq!(allowed(enterprise, Consent::Given, None), ENTERPRISE_VARIABLES);
        assert!(allowed(enterprise, Consent::Remembered(Some("GH_TOKEN")), None).is_empty());
        assert!(allowed(enterprise, Consent::Remembered(None), None).is_empty());
        assert!(allowed("http://api.github.com/", Consent::Remembered(None), None).is_empty());
        assert_eq!(
            allowed(enterprise, Consent::Remembered(Some("GH_ENTERPRISE_TOKEN")), None),
            ["GH_ENTERPRISE_TOKEN"]
        );
        assert_eq!(allowed(enterprise, Consent::Remembered(None), Some("git.example.com"))[0], "GH_ENTERPRISE_TOKEN");
    }
}
