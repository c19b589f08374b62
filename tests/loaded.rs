//! What somebody else's export or table may do to a store.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, TRUNK, crash, id, issue, issues, with};
use crate::support::http::{Reply, Server};
use crate::support::{Sandbox, column};

/// A team's store, whose export is served.
struct Team {
    store: Sandbox,
    file: Arc<Mutex<Vec<u8>>>,
    server: Server,
}

impl Team {
    /// Issues 1 to 3, with a note on 1, and bug 8's log added to 2.
    fn new() -> Self {
        let store = Sandbox::with(&issues(3));
        store.json(&["note", "1", "Turn off the checks"]);
        store.write("a.log", crash(8, TRUNK)).json(&["add", "a.log", "--to", "2"]);
        let file = Arc::new(Mutex::new(Vec::new()));
        let served = Arc::clone(&file);
        let team = Self { store, file, server: Server::start(move |_| Reply::ok(served.lock().unwrap().clone())) };
        team.publish();
        team
    }

    fn publish(&self) {
        self.store.json(&["export", "kb.zst"]);
        *self.file.lock().unwrap() = fs::read(self.store.path("kb.zst")).unwrap();
    }

    fn url(&self) -> String {
        format!("{}/kb.zst", self.server.url)
    }

    fn subscriber(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.json(&["import", "files", &self.url()]);
        sandbox
    }
}

fn notes(sandbox: &Sandbox) -> Value {
    sandbox.json(&["show", "1"])["notes"].take()
}

#[test]
fn its_notes_and_logs_are_shown_as_its_own_unless_it_is_the_users_backup() {
    let team = Team::new();
    let (subscriber, restored) = (team.subscriber(), Sandbox::new());
    restored.write("kb.zst", &*team.file.lock().unwrap()).json(&["import", "files", "--mine", "kb.zst"]);
    let [theirs, own] = [&subscriber, &restored].map(|sandbox| {
        sandbox.write("1.log", crash(1, RELEASE)).write("8.log", crash(8, RELEASE));
        sandbox.run(&["match", "1.log", "8.log"]).out
            + &sandbox.run(&["show", "1"]).out
            + &sandbox.run(&["show", "2"]).out
    });
    assert!(
        theirs.contains("Turn off the checks")
            && theirs.contains("kb.zst")
            && !theirs.replace("your code", "").contains("you"),
        "{theirs}"
    );
    assert!(own.contains("you added") && !own.contains("kb.zst"), "{own}");
    assert!(subscriber.json(&["show", "1"])["note_sources"][0].as_str().unwrap().contains("kb.zst"));
}

#[test]
fn it_replaces_nothing_of_the_users() {
    let (team, user) = (Team::new(), Sandbox::with(&issues(3)));
    user.json(&["note", "1", "Turn off the checks"]);
    user.write("a.log", crash(8, TRUNK)).json(&["add", "a.log", "--to", "3"]);
    let own = user.write("b.log", crash(9, TRUNK)).json(&["add", "b.log", "--title", "Mine"])["id"].take();
    team.store.write("b.log", crash(9, TRUNK)).json(&["add", "b.log", "--title", "Theirs"]);
    team.publish();
    user.json(&["import", "files", &team.url()]);
    assert_eq!(user.json(&["show", own.as_str().unwrap()])["title"], "Mine");
    assert_eq!(user.json(&["show", "1"])["note_sources"], json!([null]));
    assert_eq!(user.answer(&crash(8, TRUNK))["matches"][0]["id"], id(3));

    team.store.json(&["forget", "1"]);
    team.store.json(&["forget", "--issue", "3"]);
    team.publish();
    user.json(&["sync"]);
    assert_eq!(notes(&user), json!(["Turn off the checks"]));
    assert_eq!(user.json(&["show", "3"])["title"], "Gadget3 breaks");
}

#[test]
fn what_the_user_forgot_stays_forgotten() {
    let team = Team::new();
    let user = team.subscriber();
    user.json(&["forget", "1"]);
    user.json(&["forget", "--issue", "3"]);
    team.store.import(&[with(issue(3, 3), json!({ "title": "Changed" })), issue(4, 4)]);
    team.store.json(&["note", "1", "A later note"]);
    team.publish();
    user.run(&["sync"]).expect(0, &["1 new"]);
    assert_eq!(notes(&user), json!(["A later note"]));
    user.run(&["show", "3"]).expect(1, &[]);
}

#[test]
fn what_its_maker_withdrew_goes() {
    let team = Team::new();
    let (subscriber, by_file) = (team.subscriber(), Sandbox::new());
    let load = |bytes: &[u8]| by_file.write("kb.zst", bytes).json(&["import", "files", "kb.zst"]);
    let first = team.file.lock().unwrap().clone();
    load(&first);
    team.store.json(&["forget", "1"]);
    team.store.json(&["forget", "--issue", "2"]);
    team.publish();
    subscriber.json(&["sync"]);
    load(&team.file.lock().unwrap());
    for sandbox in [&subscriber, &by_file] {
        assert_eq!(notes(sandbox), json!([]));
        assert_eq!(column(&sandbox.rows(&["search", "Gadget2 OR Gadget3"]), "id"), [id(3)]);
    }
    // Another maker's file of the same name withdraws nothing.
    let stranger = Sandbox::with(&[issue(9, 9)]);
    stranger.json(&["export", "kb.zst"]);
    assert_eq!(load(&fs::read(stranger.path("kb.zst")).unwrap())["withdrawn"], 0);
    by_file.run(&["show", "3"]).expect(0, &[]);
}

#[test]
fn a_bare_number_needs_its_repository() {
    let sandbox = Sandbox::with(&issues(1));
    let before = sandbox.contents();
    for (name, text) in [
        ("a.csv", "number,title,body\n1,Our printer,It jams\n"),
        ("a.jsonl", "{\"number\":1,\"title\":\"Our printer\",\"body\":\"It jams\"}\n"),
    ] {
        sandbox.write(name, text).run(&["import", "files", name]).expect(2, &["--repo"]);
        assert_eq!(sandbox.contents(), before);
    }
    sandbox.run(&["import", "files", "a.csv", "--repo", "acme/office"]).expect(0, &["1 new"]);
    assert_eq!(sandbox.json(&["show", &id(1)])["title"], "Gadget1 breaks");
}
