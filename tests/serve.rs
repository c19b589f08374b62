//! `serve`, over plain HTTP. `node/browser.test.mjs` drives the same pages in a browser.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use crate::support::fixtures::{RELEASE, TRUNK, crash, gzip, id, issue, issues, with};
use crate::support::http::send;
use crate::support::served::Served;
use crate::support::{Sandbox, wait_until};

#[test]
fn the_api_answers_in_the_shapes_of_the_command_line() {
    let sandbox = Sandbox::with(&issues(3));
    let served = Served::start(&sandbox);
    let expected = sandbox.write("a.log", crash(2, RELEASE)).pipe("a.log", &["match", "--json"]).rows().remove(0);
    assert_eq!(served.post("/api/match", crash(2, RELEASE)).json(), expected);
    assert_eq!(served.post("/api/match", gzip(crash(2, RELEASE))).json(), expected);
    assert_eq!(served.get("/api/search?q=gadget2").json()["hits"], json!(sandbox.rows(&["search", "gadget2"])));
    for path in ["llvm/llvm-project/2", "llvm%2Fllvm-project%232", "2"] {
        assert_eq!(served.get(&format!("/api/issues/{path}")).json(), sandbox.json(&["show", "2"]));
    }
    assert_eq!(served.get("/api/stats").json(), sandbox.json(&["stats"]));
    assert_eq!(served.get("/api/health").json()["status"], "ok");
}

#[test]
fn errors_are_json_with_a_fitting_status() {
    let sandbox = Sandbox::with(&issues(1));
    let served = Served::start(&sandbox);
    let with_host = |host| send(&served.address, "GET /api/stats", &[("host", host)], "");
    for (response, status) in [
        (served.get("/api/issues/99"), "404"),
        (served.get("/api/nothing"), "404"),
        (served.get("/api/match"), "405"),
        (served.get("/api/search"), "400"),
        (served.get("/api/search?q=a&limit=many"), "400"),
        (served.post("/api/match", [0; 64]), "400"),
        (served.post("/api/match", "x".repeat(9 << 20)), "413"),
        (served.post("/api/match", "LLVM ERROR: no\n".repeat(201)), "413"),
        (with_host("evil.example.com"), "403"),
        (with_host("127.0.0.1.example.com"), "403"),
    ] {
        assert!(response.subject == status && response.json()["error"].is_string(), "{status}: {}", response.text());
    }
    assert!(["localhost:1", "[::1]:1", "kb.example.com"].iter().all(|host| with_host(host).subject == "200"));
}

#[test]
fn too_many_requests_at_once_get_503() {
    let sandbox = Sandbox::with(&issues(1));
    let served = Served::start(&sandbox);
    let stall = |_| {
        let mut stream = TcpStream::connect(&served.address).unwrap();
        stream.write_all(b"POST /api/match HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n").unwrap();
        stream
    };
    let stalled: Vec<TcpStream> = (0..80).map(stall).collect();
    wait_until(|| served.get("/api/health").subject == "503");
    drop(stalled);
    wait_until(|| served.get("/api/health").subject == "200");
}

#[test]
fn new_issues_are_picked_up_without_a_restart() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox);
    assert!(served.get("/example").text().contains("starter set") && !sandbox.path("db").exists());
    for count in [1, 2] {
        sandbox.import(&issues(count));
        assert_eq!(
            served.post("/api/match", crash(count, RELEASE)).json()["crashes"][0]["matches"][0]["id"],
            id(count)
        );
    }
}

#[test]
fn pages_do_the_main_job_without_javascript_and_keep_text_as_text() {
    let hostile = json!({ "title": "<script>alert(1)</script>", "closedByPullRequestsReferences": [{ "url": "javascript:alert(2)" }], "state": "CLOSED" });
    let sandbox = Sandbox::with(&[issues(25), vec![with(issue(26, 26), hostile)]].concat());
    let served = Served::start(&sandbox);
    let known = served.paste(&crash(26, RELEASE));
    assert!(
        known.contains("<h1>A known bug</h1>")
            && known.contains("class=\"shared\"")
            && known.contains("&lt;script&gt;"),
        "{known}"
    );
    assert!(served.paste(&crash(99, TRUNK)).contains("https://github.com/llvm/llvm-project/issues/new?title="));
    assert!(served.get("/search?q=crashes&page=2").text().contains("Page 2 of 2"));
    assert!(served.get("/overview").text().contains("/search?q=pass%3A%22Combine+redundant+instructions%22+is%3Aopen"));
    for path in
        ["/", "/search?q=%3Cscript%3Ealert", "/issues/llvm/llvm-project/26", "/issues/%3Cscript%3Ealert", "/overview"]
    {
        let page = served.get(path);
        assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
        assert!(!page.text().contains("<script>alert") && !page.text().contains("href=\"javascript"), "{path}");
    }
}

#[test]
fn ids_and_addresses_in_an_issues_text_are_links_and_frames_are_not() {
    let text = "As #12, other/repo#5 and [this](https://example.com/a?b=1&c), not javascript:alert(1).\n\
                #10 0x00007f (lib.so+0x1)\n#11 foo() bar\nattributes #13 = {}\nSee #123456.";
    let sandbox = Sandbox::with(&[with(issue(1, 1), json!({ "comments": [text] })), issue(12, 12)]);
    let page = Served::start(&sandbox).get("/issues/1").text();
    let comment = page.rsplit_once("<pre>").unwrap().1;
    let links: Vec<&str> = comment.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(
        links,
        [
            "/issues/llvm/llvm-project/12",
            "https://github.com/other/repo/issues/5",
            "https://example.com/a?b=1&amp;c",
            "https://github.com/llvm/llvm-project/issues/123456"
        ]
    );
}

#[test]
fn a_store_swapped_for_a_diverged_copy_never_answers_from_the_old_index() {
    // With as many changes as the original, with more, and with fewer.
    for (ours, theirs) in [(1, 1), (1, 2), (2, 1)] {
        let (sandbox, copy) = (Sandbox::with(&issues(2)), Sandbox::new());
        copy.write("db/kb.sqlite", std::fs::read(sandbox.path("db/kb.sqlite")).unwrap());
        sandbox.import(&[issue(10, 10), issue(11, 11)][..ours]);
        copy.import(&[issue(20, 20), issue(21, 21)][..theirs]);
        let served = Served::start(&sandbox);
        let totals =
            || ["gadget10", "gadget20"].map(|word| served.get(&format!("/api/search?q={word}")).json()["total"].take());
        assert_eq!(totals(), [1, 0]);
        std::fs::copy(copy.path("db/kb.sqlite"), sandbox.path("db/kb.sqlite")).unwrap();
        assert_eq!(totals(), [0, 1]);
        sandbox.run(&["search", "gadget10"]).expect(1, &[]);

        // A copy over the whole folder cuts short the files that the server has mapped.
        for file in std::fs::read_dir(sandbox.path("db/index")).unwrap() {
            std::fs::write(file.unwrap().path(), "").unwrap();
        }
        assert_eq!(totals(), [0, 1]);
    }
}

#[test]
fn control_characters_reach_neither_a_page_nor_the_api() {
    let hostile = "a\u{1b}[31mb\u{1b}]0;t\u{7}\u{202e}c\u{2066}\u{200f}\u{9b}";
    let sandbox =
        Sandbox::with(&[with(issue(1, 1), json!({ "title": hostile, "comments": [hostile], "labels": [hostile] }))]);
    let served = Served::start(&sandbox);
    let pages = ["/issues/1", "/search?q=gadget1%E2%80%AE", "/issues/%1B%E2%80%AE", "/api/issues/1"]
        .map(|path| served.get(path).text());
    for page in pages.iter().chain([&served.paste(&crash(1, TRUNK).replace("no width", hostile))]) {
        assert!(!page.contains(['\u{1b}', '\u{7}', '\u{202e}', '\u{2066}', '\u{200f}', '\u{9b}']), "{page}");
    }
    assert!(pages[0].contains("ab]0;tc"));
    assert_eq!(served.get("/api/issues/1").json()["title"], hostile);
}
