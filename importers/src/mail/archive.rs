//! Fetches from a pipermail archive, and from nowhere else.

use std::io::Read;

use jiff::civil::Date;
use reqwest::Client;
use reqwest::redirect::Policy;
use scraper::{ElementRef, Html, Selector};
use url::Url;

use super::subject::is_fuzzers_notice;
use crate::error::{Error, Result};
use crate::http::{self, Retrier};
use kb_unpack::open_text;

const MAX_RESPONSE_MIB: u64 = 256;

pub(super) struct Archive<'a> {
    base: Url,
    client: Client,
    pub(super) retrier: Retrier<'a>,
}

pub(super) struct Month {
    /// `2024-March`
    pub(super) name: String,
    pub(super) first_day: Date,
    /// The mbox's path, as the index links it.
    pub(super) mbox: Option<String>,
}

struct Link {
    /// From the archive's base.
    path: String,
    text: String,
}

impl<'a> Archive<'a> {
    pub(super) fn new(base: Url, retrier: Retrier<'a>) -> Result<Self> {
        let home = base.clone();
        let redirects = Policy::custom(move |attempt| {
            if attempt.previous().len() < 5 && is_below(&home, attempt.url()) {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        Ok(Self { client: retrier.network.client(redirects)?, base, retrier })
    }

    /// The months that the index lists, newest first.
    pub(super) async fn months(&self) -> Result<Vec<Month>> {
        let index = self.text("").await?.unwrap_or_default();
        let mut months: Vec<Month> = Vec::new();
        for Link { path, .. } in self.links(&index, "") {
            let name = path.split(['/', '.']).next().unwrap_or_default();
            let Ok(first_day) = Date::strptime("%Y-%B-%d", format!("{name}-01")) else { continue };
            let index = months.iter().position(|month| month.name == name).unwrap_or_else(|| {
                months.push(Month { name: name.to_owned(), first_day, mbox: None });
                months.len() - 1
            });
            if path.ends_with(".txt") || path.ends_with(".txt.gz") {
                months[index].mbox = Some(path);
            }
        }
        if months.is_empty() {
            return Err(Error::Unexpected {
                url: self.base.to_string(),
                reason: "it is no pipermail index, or lists no month".to_owned(),
            });
        }
        months.sort_by_key(|month| std::cmp::Reverse(month.first_day));
        Ok(months)
    }

    /// The paths of a month's message pages but for a fuzzer's notices, or `None` if there is no such listing.
    pub(super) async fn pages(&self, month: &Month) -> Result<Option<Vec<String>>> {
        let listing = format!("{}/date.html", month.name);
        let is_message = |path: &String| {
            path.rsplit('/')
                .next()
                .and_then(|file| file.strip_suffix(".html"))
                .is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let page = self.text(&listing).await?.unwrap_or_default();
        // A listed month has mail, so a page without any is some other page.
        let mut messages = self.links(&page, &listing).into_iter().filter(|link| is_message(&link.path)).peekable();
        let has_mail = messages.peek().is_some();
        Ok(has_mail.then(|| messages.filter(|link| !is_fuzzers_notice(&link.text)).map(|link| link.path).collect()))
    }

    pub(super) fn address_of(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub(super) async fn text(&self, path: &str) -> Result<Option<String>> {
        Ok(self.bytes(path).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The decompressed content at `path`, or `None` if it is missing or not below the base.
    pub(super) async fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(url) = self.base.join(path).ok().filter(|url| is_below(&self.base, url)) else { return Ok(None) };
        let fetch = || async {
            let Some(response) = http::get(&self.client, &url).await? else { return Ok(None) };
            let mut body = Vec::new();
            http::read_body(response, MAX_RESPONSE_MIB, |piece| std::io::Write::write_all(&mut body, piece)).await?;
            Ok(Some(body))
        };
        let Some(body) = self.retrier.run(&url, fetch).await? else { return Ok(None) };
        let mut plain = Vec::new();
        let unusable = |reason: String| Error::Unexpected { url: url.to_string(), reason };
        open_text(&body[..], 1)
            .and_then(|text| text.take((MAX_RESPONSE_MIB << 20) + 1).read_to_end(&mut plain))
            .map_err(|error| unusable(error.to_string()))?;
        if plain.len() as u64 > MAX_RESPONSE_MIB << 20 {
            return Err(unusable(format!("it expands past the limit of {MAX_RESPONSE_MIB} MiB")));
        }
        Ok(Some(plain))
    }

    /// The links in `page` that stay within the archive.
    fn links(&self, page: &str, page_path: &str) -> Vec<Link> {
        let (Ok(anchors), Ok(page_url)) = (Selector::parse("a[href]"), self.base.join(page_path)) else {
            return Vec::new();
        };
        let document = Html::parse_document(page);
        let link = |anchor: ElementRef<'_>| {
            let url = page_url.join(anchor.attr("href")?).ok().filter(|url| is_below(&self.base, url))?;
            Some(Link { path: url.path()[self.base.path().len()..].to_owned(), text: anchor.text().collect() })
        };
        document.select(&anchors).filter_map(link).collect()
    }
}

/// An upgrade from http to https is the same place.
fn is_below(base: &Url, url: &Url) -> bool {
    let is_same_server = url.origin() == base.origin()
        || (url.scheme() == "https" && url.host() == base.host() && url.port().or(base.port()).is_none());
    // A server may decode an escaped slash, and so climb out of the base.
    is_same_server && url.path().strip_prefix(base.path()).is_some_and(|rest| !rest.contains('%'))
}
