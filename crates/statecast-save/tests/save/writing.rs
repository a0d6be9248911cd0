//! Files, and disks that fail.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use statecast::{Call, Replicate, Server, Subject, Tick, To};
use statecast_save::{ErrorKind, Recorder, Recording};

use crate::support::{Disk, Tape, holds, open, server, tick};

#[derive(Replicate, Default)]
struct Score(u32);

fn score(server: &mut Server) {
    server.world_mut().spawn(Score(1)).unwrap();
    tick(server);
}

#[test]
fn a_file_that_exists_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.screc");
    std::fs::write(&path, "precious").unwrap();
    let error = Recorder::create(&mut server(), Subject::World, &path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::AlreadyExists));
    assert!(error.to_string().starts_with(&format!("cannot record to {path:?}: it exists")), "{error}");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "precious");
}

#[test]
fn a_client_that_has_not_joined_is_refused_before_a_file_is_made() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let (path, client) = (folder.path().join("match.screc"), server.connect());
    let error = Recorder::create(&mut server, Subject::Client(client), &path).unwrap_err();
    assert!(error.to_string().ends_with("is not connected") && !path.exists(), "{error}");
}

#[test]
fn a_file_opens_while_it_is_written_and_is_finished_when_its_recorder_is_dropped() {
    let (folder, mut server) = (tempfile::tempdir().unwrap(), server());
    let path = folder.path().join("match.screc");
    let mut recorder = Recorder::create(&mut server, Subject::World, &path).unwrap();
    let extent = || Recording::open(&path).map(|it| (it.ticks().end().get(), it.is_cut_short())).unwrap();
    (0..3).for_each(|_| score(&mut server));
    recorder.flush().unwrap();
    assert_eq!(extent(), (3, true));
    (0..3).for_each(|_| tick(&mut server));
    drop(recorder);
    assert_eq!(extent(), (6, false));
}

/// A disk with room for so many bytes.
struct Small(Disk, usize);

impl Write for Small {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes.len().min(self.1 - self.0.bytes().len()) {
            0 => Err(io::ErrorKind::StorageFull.into()),
            room => self.0.write(&bytes[..room]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_full_disk_is_reported_from_then_on_and_what_was_written_opens() {
    let (disk, mut server) = (Disk::default(), server());
    let full = ErrorKind::Io(io::ErrorKind::StorageFull);
    assert_eq!(Recorder::new(&mut server, Subject::World, Small(Disk::default(), 20)).unwrap_err().kind(), full);
    let mut recorder = Recorder::new(&mut server, Subject::World, Small(disk.clone(), 500)).unwrap();
    (0..50).for_each(|_| score(&mut server));
    // No more ticks are needed for the game to hear of it.
    let error =
        std::iter::repeat_with(|| recorder.write().inspect(|()| std::thread::yield_now())).find_map(Result::err);
    assert_eq!(error.as_ref().map(|error| error.kind()), Some(full));
    score(&mut server);
    assert!(recorder.is_over());
    assert_eq!(
        [recorder.write().err(), recorder.flush().err(), recorder.finish().err()],
        [(); 3].map(|()| error.clone())
    );
    let recording = open(&disk.bytes()).unwrap();
    assert!(recording.is_cut_short() && *recording.ticks().end() > Tick::new(5));
}

/// A disk that takes a write for each word on a channel, and all writes once that is closed. It tells of each that
/// it begins.
struct Stuck(Receiver<()>, Sender<()>);

impl Write for Stuck {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.send(()).ok();
        self.0.recv().ok();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_disk_that_hangs_ends_the_recording_and_never_stalls_the_game() {
    let ((allow, allowed), (begin, begun), mut server) = (channel(), channel(), server());
    (0..2).for_each(|_| allow.send(()).unwrap());
    let mut recorder = Recorder::new(&mut server, Subject::World, Stuck(allowed, begin)).unwrap();
    let mut write = || {
        score(&mut server);
        recorder.write()
    };
    write().unwrap();
    (0..3).for_each(|_| begun.recv_timeout(Duration::from_secs(60)).unwrap());
    (0..1024).try_for_each(|_| write()).unwrap();
    let error = write().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooSlow);
    assert_eq!(recorder.finish(), Err(error));
}

#[test]
fn a_call_that_is_left_out_leaves_no_byte_of_its_arguments() {
    #[derive(Call)]
    #[net(to = clients, namespace = "chat")]
    struct Said {
        text: String,
    }
    #[derive(Call)]
    #[net(to = clients)]
    struct News {
        text: String,
    }
    let mut server = server();
    let mut tape = Tape::start(&mut server, Subject::World);
    tape.recorder.leave_out_call("chat.Said").unwrap();
    server.call(To::All, &Said { text: "my address is".into() }).unwrap();
    server.call(To::All, &News { text: "the round begins".into() }).unwrap();
    tick(&mut server);
    let bytes = tape.finish();
    assert_eq!([holds(&bytes, "my address is"), holds(&bytes, "the round begins")], [false, true]);
}
