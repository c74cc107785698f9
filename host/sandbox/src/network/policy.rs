//! Which hosts a mount may reach. These rules do no I/O: the caller resolves names, and connects to what they pass.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Public,
    /// Names that end in this, its leading dot included.
    Below(String),
    /// A name or an address.
    Exactly(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    hosts: Hosts,
    port: Option<u16>,
    /// The operator wrote it, so a name may lead to a private address. An author's name could lead anywhere.
    by_operator: bool,
}

/// One spelling for each host: lower case, international names encoded, addresses in their usual form.
pub fn canonical(host: &str) -> Option<String> {
    let bare = host.trim_matches(['[', ']']);
    if let Ok(address) = bare.parse::<IpAddr>() {
        return Some(address.to_canonical().to_string());
    }
    let url =
        Url::parse(&format!("http://{bare}/")).ok().filter(|_| !bare.contains(['/', '\\', '@', ':', '?', '#', '*']))?;
    Some(url.host_str()?.trim_end_matches('.').into())
}

impl Rule {
    /// `public`, or `host` or `*.domain` with an optional `:port`, or a URL.
    pub fn parse(text: &str) -> Option<Self> {
        let rule = |hosts, port| Some(Self { hosts, port, by_operator: false });
        if text == "public" {
            return rule(Hosts::Public, None);
        }
        if text.contains("://") {
            let url = Url::parse(text).ok()?;
            return rule(Hosts::Exactly(canonical(url.host_str()?)?), url.port_or_known_default());
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<Ipv6Addr>().is_err() && !text.ends_with(']') => {
                (host, Some(port.parse().ok()?))
            }
            _ => (text, None),
        };
        match host.strip_prefix("*.") {
            Some(domain) => rule(Hosts::Below(format!(".{}", canonical(domain)?)), port),
            None => rule(Hosts::Exactly(canonical(host)?), port),
        }
    }

    pub fn written_by_operator(self, by_operator: bool) -> Self {
        Self { by_operator, ..self }
    }

    pub fn is_for_anyone(&self) -> bool {
        self.hosts == Hosts::Public
    }

    /// `host` is canonical.
    pub fn names(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|only| only == port)
            && match &self.hosts {
                Hosts::Public => true,
                Hosts::Below(suffix) => host.ends_with(suffix) && host.parse::<IpAddr>().is_err(),
                Hosts::Exactly(name) => name == host,
            }
    }

    /// Whether some host and port is named by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers = |wide: &Self, narrow: &Self| match &narrow.hosts {
            Hosts::Public => true,
            Hosts::Below(host) | Hosts::Exactly(host) => {
                wide.names(host, narrow.port.or(wide.port).unwrap_or_default())
            }
        };
        covers(self, other) || covers(other, self)
    }

    /// Whether a host that this rule names may turn out to be at this address.
    fn allows(&self, address: IpAddr) -> bool {
        match &self.hosts {
            _ if is_public(address) => true,
            Hosts::Exactly(name) if name.parse() == Ok(address) => true,
            Hosts::Exactly(name) if name == "localhost" => address.is_loopback(),
            // Where clouds keep a machine's credentials, so never by way of a name.
            _ if is_link_local(address) => false,
            Hosts::Exactly(_) | Hosts::Below(_) => self.by_operator,
            Hosts::Public => false,
        }
    }
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0 | 2, _]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        ),
        IpAddr::V6(address) => {
            let embedded =
                |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
            match address.segments() {
                [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
                [0x2001, ..0x200 | 0xDB8, ..] => false,
                [first, ..] => (0x2000..0x3FFF).contains(&first),
            }
        }
    }
}

pub struct Policy {
    pub rules: Vec<Rule>,
    /// Where the host itself listens.
    pub own: Vec<SocketAddr>,
}

impl Policy {
    /// Asked before a name is looked up, since a look-up already tells the name's owner something.
    pub fn check_name(&self, host: &str, port: u16) -> Result<(), String> {
        match self.rules.iter().any(|rule| rule.names(host, port)) {
            true => Ok(()),
            false => Err(format!("{host}:{port} is not in its `network` grant")),
        }
    }

    /// Those of a host's addresses that may be connected to. `is_local` says whether an address is this machine's.
    pub fn check_addresses(
        &self,
        host: &str,
        port: u16,
        found: &[IpAddr],
        is_local: impl Fn(IpAddr) -> bool,
    ) -> Result<Vec<SocketAddr>, String> {
        self.check_name(host, port)?;
        let is_own = |address: IpAddr| {
            let reaches = |own: &SocketAddr| own.ip() == address || (own.ip().is_unspecified() && is_local(address));
            self.own.iter().any(|own| own.port() == port && reaches(own))
        };
        let found: Vec<IpAddr> = found.iter().map(IpAddr::to_canonical).collect();
        if found.iter().any(|address| is_own(*address)) {
            return Err(format!("{host}:{port} is this host's own API"));
        }
        let is_allowed = |address: &IpAddr| {
            !address.is_unspecified() && self.rules.iter().any(|rule| rule.names(host, port) && rule.allows(*address))
        };
        let allowed: Vec<_> =
            found.into_iter().filter(is_allowed).map(|address| SocketAddr::new(address, port)).collect();
        if allowed.is_empty() {
            Err(format!("{host} is at a private address, which its `network` grant does not name"))
        } else {
            Ok(allowed)
        }
    }

    /// The names that a bare address may belong to.
    pub fn exact_names(&self) -> impl Iterator<Item = &str> {
        self.rules
            .iter()
            .filter_map(|rule| if let Hosts::Exactly(name) = &rule.hosts { Some(name.as_str()) } else { None })
    }

    pub fn allows_any_name(&self) -> bool {
        self.rules.iter().any(Rule::is_for_anyone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC: &str = "93.184.216.34";

    /// `!` before a rule marks it as the operator's. `found` stands in for the resolver.
    fn reach(rules: &[&str], host: &str, port: u16, found: &[&str]) -> Result<Vec<String>, String> {
        let parse =
            |text: &&str| Rule::parse(text.trim_start_matches('!')).unwrap().written_by_operator(text.starts_with('!'));
        let own = ["127.0.0.1:7788", "0.0.0.0:9000"].map(|own| own.parse().unwrap()).into();
        let policy = Policy { rules: rules.iter().map(parse).collect(), own };
        let found: Vec<IpAddr> = found.iter().map(|address| address.parse().unwrap()).collect();
        let is_local = |address: IpAddr| address.is_loopback() || address.to_string() == "192.168.1.5";
        let allowed = policy.check_addresses(&canonical(host).unwrap(), port, &found, is_local)?;
        Ok(allowed.iter().map(|address| address.ip().to_string()).collect())
    }

    #[test]
    fn a_name_is_matched_whole_in_any_spelling_and_on_its_port() {
        for host in ["api.example.com", "API.Example.COM."] {
            assert!(reach(&["api.example.com"], host, 8443, &[PUBLIC]).is_ok(), "{host}");
        }
        for host in ["example.com", "xapi.example.com", "api.example.com.evil.test"] {
            assert!(reach(&["api.example.com"], host, 443, &[PUBLIC]).is_err(), "{host}");
        }
        assert!(reach(&["https://api.example.com/v1"], "api.example.com", 443, &[PUBLIC]).is_ok());
        assert!(reach(&["https://api.example.com/v1"], "api.example.com", 80, &[PUBLIC]).is_err());
        assert!(reach(&["bücher.example:70"], "xn--bcher-kva.example", 70, &[PUBLIC]).is_ok());
        assert!(reach(&[], "example.com", 443, &[PUBLIC]).is_err());
    }

    #[test]
    fn a_wildcard_covers_only_what_is_below_its_domain() {
        let allowed = ["a.example.com", "a.b.example.com", "example.com", "badexample.com"]
            .map(|host| reach(&["*.example.com"], host, 443, &[PUBLIC]).is_ok());
        assert_eq!(allowed, [true, true, false, false]);
    }

    #[test]
    fn no_name_of_the_authors_leads_to_a_private_address() {
        let private = [
            "127.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.169.254",
            "100.64.0.1",
            "224.0.0.1",
            "255.255.255.255",
            "::1",
            "::",
            "fd00::1",
            "fe80::1",
            "::ffff:10.0.0.1",
            "64:ff9b::7f00:1",
            "2002:a00:1::",
            "::127.0.0.1",
        ];
        for address in private {
            assert!(reach(&["public", "rebind.test", "*.test"], "rebind.test", 80, &[address]).is_err(), "{address}");
            assert!(reach(&["public"], address, 80, &[address]).is_err(), "{address}");
        }
        assert_eq!(
            reach(&["public"], "mixed.test", 80, &["10.0.0.1", PUBLIC, "2606:4700::1"]).unwrap(),
            [PUBLIC, "2606:4700::1"]
        );
    }

    #[test]
    fn a_private_address_is_reached_when_it_is_named() {
        assert!(reach(&["127.0.0.1:8080"], "0x7f.1", 8080, &["127.0.0.1"]).is_ok());
        assert!(reach(&["127.0.0.1:8080"], "127.0.0.1", 8081, &["127.0.0.1"]).is_err());
        assert!(reach(&["[::1]:8080"], "[::1]", 8080, &["::1"]).is_ok());
        assert_eq!(reach(&["localhost"], "localhost", 1, &["10.0.0.1", "::1"]).unwrap(), ["::1"]);
        assert!(reach(&["!nas.lan"], "nas.lan", 80, &["192.168.0.9"]).is_ok());
        assert!(reach(&["!nas.lan"], "nas.lan", 80, &["169.254.169.254"]).is_err());
        assert!(reach(&["!public"], "nas.lan", 80, &["192.168.0.9"]).is_err());
    }

    #[test]
    fn the_hosts_own_listeners_are_never_reached() {
        let tries = [
            ("127.0.0.1", 7788),
            ("::ffff:127.0.0.1", 7788),
            ("0.0.0.0", 7788),
            ("127.0.0.2", 9000),
            ("192.168.1.5", 9000),
        ];
        for (address, port) in tries {
            assert!(reach(&[&format!("!{address}")], address, port, &[address]).is_err(), "{address}:{port}");
        }
        assert!(reach(&["!192.168.1.6"], "192.168.1.6", 9000, &["192.168.1.6"]).is_ok());
    }

    #[test]
    fn what_is_not_a_host_is_not_a_rule() {
        for text in ["", "*", "a b", "a.com:port", "user@a.com", "a.com/path", "a.*.com"] {
            assert_eq!(Rule::parse(text), None, "{text}");
        }
    }
}
