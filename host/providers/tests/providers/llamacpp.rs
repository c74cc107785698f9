//! The server is found on PATH, so each test runs itself again with a PATH that holds only a stand-in.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use insula_core::Failure;
use insula_providers::{Kind, Provider, ProviderConfig};

const DIRECTORY: &str = "INSULA_TEST_STAND_IN";

/// Returns the stand-in's directory in the inner run, and None in the outer one.
fn with_stand_in(test: &str, script: Option<&str>) -> Option<PathBuf> {
    if let Some(directory) = std::env::var_os(DIRECTORY) {
        return Some(directory.into());
    }
    let directory = tempfile::tempdir().unwrap();
    if let Some(script) = script {
        // Written as data and copied by another process: a program that this one has had open for writing may
        // still be open in a child that another test is starting, and then cannot be run.
        let (source, program) = (directory.path().join("source"), directory.path().join("llama-server"));
        std::fs::write(&source, format!("#!/bin/sh\n{script}\n")).unwrap();
        assert!(Command::new("cp").arg(&source).arg(&program).status().unwrap().success());
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut inner = Command::new(std::env::current_exe().unwrap());
    inner
        .arg("--exact")
        .arg(format!("llamacpp::{test}"))
        .env("PATH", directory.path())
        .env(DIRECTORY, directory.path());
    let report = String::from_utf8(inner.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
    None
}

fn provider(model: &str) -> Arc<Provider> {
    let config = ProviderConfig { kind: Kind::Llamacpp, model: Some(model.into()), ..ProviderConfig::default() };
    Provider::new("local", config, None)
}

#[tokio::test]
async fn a_missing_program_is_named() {
    if with_stand_in("a_missing_program_is_named", None).is_some() {
        let error = provider("model.gguf").detect().await.unwrap_err();
        assert!(error.failure == Failure::Account && error.message.contains("not on PATH"), "{error}");
    }
}

#[tokio::test]
async fn a_failed_start_shows_the_log_without_the_key() {
    let script = format!("echo \"$* key=$LLAMA_API_KEY inherited=<${DIRECTORY}>\" >&2; exit 3");
    if with_stand_in("a_failed_start_shows_the_log_without_the_key", Some(&script)).is_some() {
        for (model, start) in [("model.gguf", "-m model.gguf"), ("owner/name:Q4_K_M", "-hf owner/name:Q4_K_M")] {
            let message = provider(model).detect().await.unwrap_err().message;
            assert!(message.contains(&format!("{start} --jinja --host 127.0.0.1 --port")), "{message}");
            assert!(message.contains("exit status: 3") && message.ends_with("key=[key] inherited=<>"), "{message}");
        }
    }
}

#[tokio::test]
async fn stopping_ends_the_process_and_the_wait_for_it() {
    let script = "echo $$ > \"$PATH/pid\"; exec /bin/sleep 60";
    let Some(directory) = with_stand_in("stopping_ends_the_process_and_the_wait_for_it", Some(script)) else { return };
    let provider = provider("model.gguf");
    let stop_once_running = async {
        let pid = loop {
            match std::fs::read_to_string(directory.join("pid")) {
                Ok(pid) if pid.ends_with('\n') => break pid,
                _ => tokio::task::yield_now().await,
            }
        };
        provider.stop().await;
        pid
    };
    let both = async { tokio::join!(provider.detect(), stop_once_running) };
    let (detected, pid) = tokio::time::timeout(std::time::Duration::from_secs(30), both).await.unwrap();
    assert!(detected.unwrap_err().message.contains("was stopped"));
    let probe = Command::new("/bin/sh").arg("-c").arg(format!("kill -0 {pid}")).output().unwrap();
    assert!(!probe.status.success());
}

#[cfg(target_os = "linux")]
#[test]
fn the_server_dies_with_a_host_that_cleans_nothing_up() {
    let script = "echo $$ > \"$PATH/pid\"; exec /bin/sleep 60";
    let Some(directory) = with_stand_in("the_server_dies_with_a_host_that_cleans_nothing_up", Some(script)) else {
        return;
    };
    let pid = || std::fs::read_to_string(directory.join("pid")).ok().filter(|pid| pid.ends_with('\n'));
    // To the kernel, the thread that started the server is its parent.
    let abandon_once_running = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let provider = provider("model.gguf");
        runtime.spawn(async move { provider.detect().await });
        runtime.block_on(async {
            while pid().is_none() {
                tokio::task::yield_now().await;
            }
        });
        std::mem::forget(runtime);
    };
    std::thread::scope(|scope| scope.spawn(abandon_once_running).join().unwrap());
    let stat = format!("/proc/{}/stat", pid().unwrap().trim());
    let began = std::time::Instant::now();
    while std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z ")) {
        assert!(began.elapsed().as_secs() < 30, "the server is still running");
        std::thread::yield_now();
    }
}
