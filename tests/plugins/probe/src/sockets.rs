//! TCP through standard `wasi:sockets`. Each step connects to `address`, waits `pauseMs`, sends `text`, `times`
//! over, and reads to the end.

use std::io::{Read, Write};
use std::net::{SocketAddrV4, TcpStream};
use std::time::Duration;

use serde_json::Value;
use wasip3::sockets::types::{ErrorCode, IpAddressFamily, IpSocketAddress, Ipv4SocketAddress, TcpSocket};

use crate::fields::{number, text};

fn to_send(step: &Value) -> Vec<u8> {
    text(step, "text").repeat(number(step, "times").max(1) as usize).into()
}

/// With WASI 0.2.
pub fn blocking(step: &Value) -> std::io::Result<String> {
    let (mut stream, mut answer) = (TcpStream::connect(text(step, "address"))?, String::new());
    std::thread::sleep(Duration::from_millis(number(step, "pauseMs")));
    stream.write_all(&to_send(step))?;
    stream.read_to_string(&mut answer).map(|_| answer)
}

/// With WASI 0.3. With `keep` it returns at once, and holds on to only the `socket`, its `receiving` stream, its
/// `sending` stream, or `nothing`.
pub async fn concurrent(step: &Value) -> Result<String, ErrorCode> {
    let address: SocketAddrV4 = text(step, "address").parse().map_err(|_| ErrorCode::InvalidArgument)?;
    let address = Ipv4SocketAddress { address: address.ip().octets().into(), port: address.port() };
    let socket = TcpSocket::create(IpAddressFamily::Ipv4)?;
    socket.connect(IpSocketAddress::Ipv4(address)).await?;
    let (mut sending, outgoing) = wasip3::wit_stream::new();
    let (_sent, (receiving, received)) = (socket.send(outgoing), socket.receive());
    match text(step, "keep").as_str() {
        "socket" => std::mem::forget(socket),
        "receiving" => std::mem::forget(receiving),
        "sending" => std::mem::forget(sending),
        "nothing" => {}
        _ => {
            insula_sdk::sleep(Duration::from_millis(number(step, "pauseMs"))).await;
            sending.write_all(to_send(step)).await;
            let answer = receiving.collect().await;
            return received.await.map(|()| String::from_utf8_lossy(&answer).into());
        }
    }
    Ok(String::new())
}
