//! A running `kb serve`.

use std::io::{BufRead, BufReader};
use std::process::Child;

use super::Sandbox;
use super::http::{Message, send};

pub struct Served {
    child: Child,
    pub address: String,
}

impl Served {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut child = sandbox.spawn(&["serve", "--listen", "127.0.0.1:0", "--allow-host", "kb.example.com"]);
        let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { address: line.split_once("http://").unwrap().1.to_owned(), child }
    }

    pub fn get(&self, path: &str) -> Message {
        send(&self.address, &format!("GET {path}"), &[], "")
    }

    pub fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> Message {
        send(&self.address, &format!("POST {path}"), &[], body)
    }

    /// As a browser without JavaScript sends the form.
    pub fn paste(&self, log: &str) -> String {
        let body = format!("--edge\r\nContent-Disposition: form-data; name=\"log\"\r\n\r\n{log}\r\n--edge--\r\n");
        send(&self.address, "POST /match", &[("content-type", "multipart/form-data; boundary=edge")], body).text()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
