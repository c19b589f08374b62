//! Downloads a file, and remembers the URL of an export so that a sync can load it again when it changes.

use std::fs::File;
use std::io::{self, BufReader, Seek, Write};

use jiff::Timestamp;
use kb_index::{Export, Provenance, SourceKind, Writer};
use reqwest::StatusCode;
use reqwest::header::{ETAG, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use reqwest::redirect::Policy;
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::Xxh3;

use super::MAX_EXPANSION_BYTES;
use crate::error::{Error, Result};
use crate::http::{self, Failure, Network, Retrier};
use crate::progress::{Event, Observer};
use crate::sources::{self, Cursor as _};
use kb_unpack::open_text;

const MAX_DOWNLOAD_MIB: u64 = 8 << 10;

/// A file at a URL, as it was when it was last fetched.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cursor {
    url: String,
    etag: Option<String>,
    last_modified: Option<String>,
    /// For a server that sends the file whether or not it has changed.
    digest: String,
}

impl sources::Cursor for Cursor {
    const KIND: &str = "snapshot";
}

impl Cursor {
    pub(super) fn may_be_remembered(&self, observer: Observer<'_>) -> bool {
        let Ok(url) = Url::parse(&self.url) else { return false };
        let has_secret = url.query().is_some() || !url.username().is_empty() || url.password().is_some();
        if has_secret {
            observer(Event::Warning(&format!(
                "{} is not remembered for `kb sync`: its password or query may be a secret",
                http::shown(&url)
            )));
        }
        !has_secret
    }

    /// Says that the store has this edition of the export.
    pub(super) fn remember(&self, writer: &mut Writer) -> Result<()> {
        let mut source = sources::named(writer, format!("snapshot {}", self.url), SourceKind::Export)?;
        source.synced_at = Some(Timestamp::now());
        self.store_in(&mut source);
        Ok(writer.save(Vec::new(), Some(&source))?)
    }
}

pub(crate) fn sync(writer: &mut Writer, earlier: Cursor, network: Network, observer: Observer<'_>) -> Result<()> {
    let unusable = |reason: String| Error::Unexpected { url: earlier.url.clone(), reason };
    let url = Url::parse(&earlier.url).map_err(|error| unusable(error.to_string()))?;
    observer(Event::Stage(&format!("snapshot {url}")));
    let (file, latest) = fetch(&url, Some(&earlier), network, observer)?;
    if latest.digest != earlier.digest {
        let export = open_text(file, MAX_EXPANSION_BYTES >> 30).and_then(|text| Export::read(BufReader::new(text)));
        let export = export.map_err(|error| unusable(error.to_string()))?;
        if let Some(damage) = export.damage() {
            return Err(unusable(format!("it is no whole export ({damage}), so nothing was loaded")));
        }
        let name = http::shown(&url);
        writer.load(export, &Provenance { location: name.clone(), name, is_subscribed: true, is_users: false })?;
    }
    latest.remember(writer)
}

/// If the server says that nothing has changed since `earlier`, that is returned, with an empty file.
pub(super) fn fetch(
    url: &Url,
    earlier: Option<&Cursor>,
    network: Network,
    observer: Observer<'_>,
) -> Result<(File, Cursor)> {
    let client = network.client(Policy::default())?;
    let unsaved = |error: io::Error| Failure::Final(Error::Argument(format!("cannot save the download: {error}")));
    let attempt = || async {
        let mut request = client.get(url.clone());
        let conditions = earlier.into_iter().flat_map(|earlier| {
            [(IF_NONE_MATCH, earlier.etag.as_ref()), (IF_MODIFIED_SINCE, earlier.last_modified.as_ref())]
        });
        if let Some((name, value)) = conditions.filter_map(|(name, value)| Some((name, value?))).next() {
            request = request.header(name, value);
        }
        let missing = || Failure::Final(Error::Argument("the server has no such file".to_owned()));
        let response = http::send(request, url).await?.ok_or_else(missing)?;
        let mut file = tempfile::tempfile().map_err(unsaved)?;
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok((file, earlier.ok_or_else(missing)?.clone()));
        }
        let header = |name: HeaderName| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (etag, last_modified, mut digest) = (header(ETAG), header(LAST_MODIFIED), Xxh3::new());
        http::read_body(response, MAX_DOWNLOAD_MIB, |piece| {
            digest.update(piece);
            file.write_all(piece)
        })
        .await?;
        file.rewind().map_err(unsaved)?;
        Ok((file, Cursor { url: url.to_string(), etag, last_modified, digest: format!("{:x}", digest.digest128()) }))
    };
    http::runtime()?.block_on(Retrier::new(network, observer).run(url, attempt))
}
