//! What a service believes, as directories and statements reach it from any source and in any order.

use std::time::SystemTime;

use crate::{
    Directory, Error, Operators, RootKeys, SignedDirectory,
    statement::{Signers, Statements},
};

/// The newest directory that both operators signed, and all that each has said alone. It never goes back.
#[derive(Clone)]
pub struct Verifier {
    statements: Statements,
    newest: Option<(SignedDirectory, Directory)>,
    revision: u64,
}

impl Verifier {
    /// Knows nothing but the root keys, each of which may have successors.
    pub fn new(operators: &Operators) -> Self {
        Self { statements: Statements::new(operators), newest: None, revision: 0 }
    }

    /// Accepts a directory if both current root keys signed it, it has not expired, and it follows the newest.
    ///
    /// The statements that come with it count even if it is refused: an operator whose registry is behind can still
    /// revoke a key.
    pub fn offer(&mut self, file: &SignedDirectory, now: SystemTime) -> Result<(), Error> {
        let directory = self.authenticate(file, Signers::Current)?;
        directory.check_expiry(now)?;
        self.adopt(file, directory)
    }

    /// Takes back what [`Self::copy`] gave. It may have expired, and root keys may have rotated since they signed it.
    pub fn restore(&mut self, copy: &SignedDirectory) -> Result<(), Error> {
        let directory = self.authenticate(copy, Signers::Ever)?;
        if directory.version() > self.version() { self.adopt(copy, directory) } else { Ok(()) }
    }

    /// The newest directory, in which no revoked key finds a member.
    pub fn directory(&self) -> Option<Directory> {
        let (_, directory) = self.newest.as_ref()?;
        let [exchange, partner] = self.statements.0.each_ref().map(|record| record.keys(Signers::Ever).to_vec());
        Some(directory.clone().revoking(self.statements.revoked()).verified_with(RootKeys { exchange, partner }))
    }

    /// The newest directory with every statement, for a restart or for a registry that is behind.
    pub fn copy(&self) -> Option<SignedDirectory> {
        self.newest.as_ref().map(|(file, _)| SignedDirectory { statements: self.statements.encode(), ..file.clone() })
    }

    /// The version of the newest directory, or 0.
    pub fn version(&self) -> u64 {
        self.newest.as_ref().map_or(0, |(_, directory)| directory.version())
    }

    /// Grows whenever there is a new directory or statement.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The root keys that sign now.
    pub fn operators(&self) -> Operators {
        let [exchange, partner] = self.statements.0.each_ref().map(|record| record.current());
        Operators { exchange, partner }
    }

    fn authenticate(&mut self, file: &SignedDirectory, signers: Signers) -> Result<Directory, Error> {
        let Operators { exchange, partner } = self.operators();
        if exchange == partner {
            return Err(Error::OneOperator);
        }
        self.revision += u64::from(self.statements.absorb(&file.statements, signers));
        let signed_by = file.signers()?;
        let operators = || ["exchange", "partner"].into_iter().zip(&self.statements.0);
        for (operator, record) in operators() {
            if !record.keys(signers).iter().any(|key| signed_by.contains(key)) {
                return Err(Error::Unsigned { operator, key: record.current() });
            }
        }
        let directory = file.content()?;
        // A copy met this rule when it was accepted. If a later succession could spoil it, one operator alone could
        // make a restart forget the version.
        match operators().find(|(_, record)| directory.lists(&record.current())) {
            Some((operator, _)) if signers == Signers::Current => Err(Error::OperatorKeyReused(operator)),
            _ => Ok(directory),
        }
    }

    fn adopt(&mut self, file: &SignedDirectory, directory: Directory) -> Result<(), Error> {
        if let Some((_, previous)) = &self.newest {
            directory.follows(previous)?;
        }
        self.revision += u64::from(directory.version() > self.version());
        self.newest = Some((file.clone(), directory));
        Ok(())
    }
}
