//! A loopback HTTP server and client, small enough to misbehave on purpose.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// A request or a response.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The path of a request, or the status of a response.
    pub subject: String,
    /// In lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub enum Reply {
    With(Message),
    /// Says nothing until the client gives up.
    Silence,
    Hangup,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Message {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let mut input = BufReader::new(stream);
        let mut head = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let subject = head.next()?.split(' ').nth(1)?.to_owned();
        let headers = head
            .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())))
            .collect();
        let mut message = Self { subject, headers, body: Vec::new() };
        input
            .by_ref()
            .take(message.header("content-length").parse().unwrap_or(0))
            .read_to_end(&mut message.body)
            .ok()?;
        while message.header("transfer-encoding") == "chunked" {
            let size =
                u64::from_str_radix(&input.by_ref().lines().map_while(Result::ok).find(|line| !line.is_empty())?, 16)
                    .ok()?;
            if input.by_ref().take(size).read_to_end(&mut message.body).ok()? == 0 {
                break;
            }
        }
        Some(message)
    }

    fn write(&self, first_line: &str, mut stream: &TcpStream) {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("{first_line}\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", self.body.len());
        _ = stream.write_all(&[head.as_bytes(), &self.body].concat());
    }
}

impl Reply {
    pub fn new(status: u16, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Self {
        let headers = headers.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self::With(Message { subject: status.to_string(), headers, body: body.into() })
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, &[], body)
    }
}

impl Server {
    pub fn start(answer: impl Fn(&Message) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || {
                    let Some(request) = Message::read(&stream) else { return };
                    let reply = answer(&request);
                    requests.lock().unwrap().push(request);
                    match reply {
                        Reply::With(response) => {
                            response.write(&format!("HTTP/1.1 {} Status", response.subject), &stream)
                        }
                        Reply::Silence => _ = stream.read_to_end(&mut Vec::new()),
                        Reply::Hangup => {}
                    }
                });
            }
        });
        server
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// Sends `request`, such as `GET /`, to `address`.
pub fn send(address: &str, request: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Message {
    let mut message = Message {
        headers: headers.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect(),
        body: body.into(),
        ..Message::default()
    };
    if message.header("host").is_empty() {
        message.headers.push(("host".to_owned(), address.to_owned()));
    }
    let stream = TcpStream::connect(address).unwrap();
    message.write(&format!("{request} HTTP/1.1"), &stream);
    Message::read(&stream).unwrap()
}
