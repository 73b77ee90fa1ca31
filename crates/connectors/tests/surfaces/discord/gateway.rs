use std::time::Duration;

use antiphon_protocol::pairing::PairingDecision;
use antiphon_testbed::discord::{BOT, Disruption, TOKEN, role};
use antiphon_testbed::platform::{Place, Platform};
use serde_json::json;
use tokio::net::TcpListener;

use super::{Rig, card_says, sources, stall_store, yes_or_no};
use crate::rig::{HOME, OWNER, eventually};

#[tokio::test]
async fn a_lost_connection_is_resumed_and_misses_nothing() {
    let rig = Rig::start().await;
    let losses = [Disruption::Cut, Disruption::Reconnect, Disruption::Close(4000), Disruption::Zombie];
    for (n, loss) in losses.into_iter().enumerate() {
        // The connection that turns silent is the one made before it.
        rig.platform.set_heartbeat(Duration::from_millis(if n == 2 { 700 } else { 41_250 }));
        rig.platform.disrupt(loss);
        rig.platform.say(OWNER, HOME, &format!("m{n}")).await;
        rig.sees(HOME, &format!("echo: m{n}")).await;
    }
    rig.platform.disrupt(Disruption::AskHeartbeat);
    rig.settle(OWNER, HOME).await;
    assert_eq!(sources(&rig)[..4], ["m0", "m1", "m2", "m3"]);
    assert_eq!(rig.platform.handshakes(), (1, 4));

    for (n, end) in [Disruption::InvalidSession, Disruption::Close(4009)].into_iter().enumerate() {
        rig.platform.disrupt(end);
        rig.settle(OWNER, HOME).await;
        assert_eq!(rig.platform.handshakes(), (2 + n, 4));
    }
}

#[tokio::test]
async fn what_comes_during_a_crash_is_taken_once_afterwards() {
    let mut rig = Rig::start().await;
    let (room, asked) = (Place::Thread(1, 2), rig.ask(HOME, "Go?", yes_or_no()).await);
    rig.settle(OWNER, Place::Room(1)).await;
    rig.restart().await;

    // This one is received, and the process dies before it is stored.
    let stall = stall_store(&rig);
    rig.platform.say(OWNER, room, "in flight").await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    rig.kill();
    drop(stall);
    rig.platform.say(OWNER, room, "while down").await;
    rig.platform.press_unheard(OWNER, &asked, "Yes");
    rig.boot().await;

    rig.sees(room, "echo: while down").await;
    rig.closes(&asked, "✓ Yes").await;
    assert_eq!(sources(&rig), ["ping 0", "in flight", "while down"]);
    assert_eq!(rig.platform.handshakes().0, 1);
    // A resumed session is not told the names again, so they were asked for.
    rig.conversation("thread 2 in room 1").await;
}

#[tokio::test]
async fn what_is_written_during_a_long_outage_is_taken_once_and_in_order() {
    let (mut rig, room) = (Rig::start().await, Place::Room(1));
    rig.platform.give_role(2, 1, 1);
    rig.settle(OWNER, room).await;
    for text in ["knock", "turned away"] {
        rig.platform.say(2, room, text).await;
    }
    rig.platform.say(3, room, "knock").await;
    rig.sees(room, "Person 3, this account").await;
    let admit = PairingDecision::Admit { group: role(1, 1) };
    let account = <antiphon_testbed::discord::Discord as Platform>::account(2);
    rig.runtime().decide_pairing(&rig.access().await, "discord", &account, &admit).await.unwrap();
    rig.sees(room, "let you in").await;

    for outage in ["first", "second"] {
        rig.kill();
        rig.platform.disrupt(Disruption::InvalidSession);
        let write = |person, place, text: String| rig.platform.write_now(person, place, json!({ "content": text }));
        write(OWNER, HOME, format!("{outage} private"));
        write(2, room, format!("<@{BOT}> {outage} early"));
        for n in 0..120 {
            write(3, room, format!("chatter {n}"));
        }
        write(3, room, format!("<@{BOT}> {outage} without the role"));
        write(2, room, format!("<@{BOT}> {outage} late"));
        // By then nothing is remembered as seen.
        rig.clock.skip(Duration::from_hours(72));
        rig.boot().await;
        rig.platform.say(OWNER, room, &format!("{outage} live")).await;
        rig.sees(room, &format!("echo: {outage} live")).await;
        rig.sees(HOME, &format!("echo: {outage} private")).await;
    }
    let (private, in_room): (Vec<_>, Vec<_>) = sources(&rig).into_iter().partition(|it| it.ends_with("private"));
    assert_eq!(private, ["first private", "second private"]);
    assert_eq!(in_room[1..], ["first early", "first late", "first live", "second early", "second late", "second live"]);
}

#[tokio::test]
async fn a_crash_loop_cannot_use_up_the_identifies() {
    let mut rig = Rig::start().await;
    for _ in 0..20 {
        rig.kill();
        rig.platform.disrupt(Disruption::InvalidSession);
        rig.clock.skip(Duration::from_secs(5));
        let before = rig.platform.handshakes().0;
        rig.boot().await;
        let is_over = async || rig.platform.handshakes().0 > before || rig.status().await.contains("limits how often");
        eventually("an identify, or a wait for one", async || is_over().await.then_some(())).await;
    }
    let (identifies, allowed) = (rig.platform.handshakes().0 as u64, 10 + rig.clock.elapsed().as_secs() / 120);
    assert!((10..=allowed).contains(&identifies), "{identifies} of {allowed}");
    rig.clock.skip(Duration::from_secs(120));
    rig.platform.connected().await;
    rig.settle(OWNER, HOME).await;
}

#[tokio::test]
async fn a_missing_intent_is_on_the_card_until_it_is_switched_on() {
    let (rig, room) = (Rig::start().await, Place::Room(1));
    rig.platform.allow_message_content(false);
    rig.platform.disrupt(Disruption::InvalidSession);
    assert!(card_says(&rig, "but without").await.contains("switch on Message Content Intent"));
    rig.settle(OWNER, room).await;
    let echo = rig.sees(room, "echo").await;
    rig.platform.reply(OWNER, &echo, "unread").await;
    rig.sees(room, "message with no ping").await;

    rig.platform.allow_message_content(true);
    rig.clock.skip(Duration::from_secs(60));
    rig.connected().await;
    rig.platform.reply(OWNER, &echo, "read").await;
    rig.sees(room, "echo: read").await;
}

#[tokio::test]
async fn a_token_is_read_as_people_paste_it_and_a_wrong_one_is_tried_once() {
    let rig = Rig::start().await;
    let mut config = rig.platform.config();
    config["token"] = "wrong.token.here".into();
    rig.configure(config.clone()).await;
    assert!(card_says(&rig, "Reset Token").await.starts_with("Error"));
    // Past the pause after which a failed service starts again.
    tokio::time::sleep(Duration::from_millis(200)).await;
    let requests = rig.platform.requests().len();
    tokio::time::sleep(Duration::from_millis(1300)).await;
    assert_eq!(rig.platform.requests().len(), requests);

    config["token"] = format!(" Bot {TOKEN}\n").into();
    config["apiUrl"] = config["apiUrl"].as_str().unwrap().replace("api/v10", "").into();
    config["gatewayUrl"].take();
    rig.configure(config).await;
    rig.connected().await;
    rig.settle(OWNER, HOME).await;
}

#[tokio::test]
async fn a_session_is_not_resumed_at_a_foreign_host() {
    let (rig, foreign) = (Rig::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    rig.platform.set_resume_url(&format!("ws://{}", foreign.local_addr().unwrap()));
    for disruption in [Disruption::InvalidSession, Disruption::Cut] {
        rig.platform.disrupt(disruption);
        tokio::select! {
            _ = foreign.accept() => panic!("the bot came with its token"),
            () = rig.settle(OWNER, HOME) => {}
        }
    }
    assert_eq!(rig.platform.handshakes(), (2, 1));
}
