//! A PCCS on loopback, with the paths, headers and encodings of Intel's.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use ixward_attest::{Collateral, PccsConfig};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_rustls::rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer,
};

#[derive(Clone)]
pub enum Behaviour {
    Serve(Box<Collateral>),
    /// These bytes, whatever is asked.
    Say(String),
    /// Promises a body, and sends none.
    Stall,
    HangUp,
}

pub struct MockPccs {
    pub config: PccsConfig,
    shared: Arc<Shared>,
}

struct Shared {
    behaviour: Mutex<Behaviour>,
    /// Counts the first request of each fetch.
    fetches: AtomicUsize,
}

impl MockPccs {
    /// Leaves its certificate in `folder`.
    pub fn start(folder: &Path, collateral: &Collateral) -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(folder.join("ca.pem"), pem::Pem::new("CERTIFICATE", identity.cert.der().to_vec()).to_string())
            .unwrap();
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let tls = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = PccsConfig {
            url: format!("https://{}", listener.local_addr().unwrap()),
            ca_file: Some("ca.pem".into()),
            timeout: Duration::from_secs(120),
            interval: Duration::from_millis(100),
        };
        let behaviour = Mutex::new(Behaviour::Serve(collateral.clone().into()));
        let shared = Arc::new(Shared { behaviour, fetches: AtomicUsize::new(0) });
        let served = shared.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
                let served = served.clone();
                thread::spawn(move || served.answer(stream));
            }
        });
        Self { config, shared }
    }

    pub fn set(&self, behaviour: Behaviour) {
        *self.shared.behaviour.lock().unwrap() = behaviour;
    }

    pub fn serve(&self, collateral: &Collateral) {
        self.set(Behaviour::Serve(collateral.clone().into()));
    }

    pub fn fetches(&self) -> usize {
        self.shared.fetches.load(SeqCst)
    }
}

impl Shared {
    fn answer(&self, mut stream: StreamOwned<ServerConnection, TcpStream>) -> io::Result<()> {
        let lines = BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head: Vec<_> = lines.collect();
        let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
        self.fetches.fetch_add(path.contains("/tcb?").into(), SeqCst);
        let behaviour = self.behaviour.lock().unwrap().clone();
        match behaviour {
            Behaviour::Serve(collateral) => stream.write_all(&respond(path, &collateral))?,
            Behaviour::Say(text) => stream.write_all(text.as_bytes())?,
            Behaviour::Stall => {
                stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n")?;
                stream.read_exact(&mut [0])?;
            }
            Behaviour::HangUp => {}
        }
        stream.flush()
    }
}

fn respond(path: &str, collateral: &Collateral) -> Vec<u8> {
    let tcb_info: serde_json::Value = serde_json::from_str(&collateral.tcb_info).unwrap();
    let tcb_path = format!("tcb?fmspc={}", tcb_info["fmspc"].as_str().unwrap());
    let signed = |name, document, signature| {
        format!(r#"{{"{name}":{document},"signature":"{}"}}"#, hex::encode(signature)).into_bytes()
    };
    let chain = |header, pem| format!("{header}: {}\r\n", utf8_percent_encode(pem, NON_ALPHANUMERIC));
    let (status, header, body) = match path.strip_prefix("/sgx/certification/v4/") {
        Some(path) if path == tcb_path => (
            "200 OK",
            chain("TCB-Info-Issuer-Chain", &collateral.tcb_info_issuer_chain),
            signed("tcbInfo", &collateral.tcb_info, &collateral.tcb_info_signature),
        ),
        Some("qe/identity") => (
            "200 OK",
            chain("SGX-Enclave-Identity-Issuer-Chain", &collateral.qe_identity_issuer_chain),
            signed("enclaveIdentity", &collateral.qe_identity, &collateral.qe_identity_signature),
        ),
        Some("pckcrl?ca=processor&encoding=der") => ("200 OK", String::new(), collateral.pck_crl.clone()),
        Some("rootcacrl") => ("200 OK", String::new(), hex::encode(&collateral.root_ca_crl).into_bytes()),
        _ => ("404 Not Found", String::new(), Vec::new()),
    };
    let head = format!("HTTP/1.1 {status}\r\n{header}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.into_bytes(), body].concat()
}
