//! With `[team] signers`: signs this clone's decisions and stamps.

use crate::base::process::Cancel;
use crate::base::{Error, Result};
use crate::ledger::{EventKind, How, Signer, Subject};
use crate::review::state::signers::{Signers, address, needs_signature, signed_part};
use crate::review::state::{Project, loop_lock};
use crate::rules::{Approval, stamps};
use crate::settings::{self, Settings};
use crate::vcs::trailers::Stamp;
use crate::vcs::{Prompts, Repo, Signed, SigningKey};

const HOW_TO_SET_A_KEY: &str = "set your SSH key with `git config specdeck.signingKey ~/.ssh/id_ed25519`";

/// Signs on behalf of the user.
struct OwnKey {
    key: Option<SigningKey>,
    /// `None` while only the working copy names a list.
    signers: Option<Signers>,
    how: How,
}

impl OwnKey {
    /// `None` if the project asks for no signatures. A decision made before the list reaches trunk is signed already.
    fn if_needed(repo: &Repo, how: How) -> Result<Option<Self>> {
        let is_set_here = Settings::load(&repo.root).is_ok_and(|settings| settings.signers.is_some());
        // A fault on trunk must not stop the decisions that its fix needs.
        let on_trunk = Signers::in_force(repo, None);
        if !is_set_here && matches!(on_trunk, Ok(None)) {
            return Ok(None);
        }
        Ok(Some(Self { key: repo.signing_key()?, signers: on_trunk.ok().flatten(), how }))
    }

    /// The inner error says why others will not count the signature, or the lack of one.
    fn sign(&self, who: &str, text: &str) -> Result<(Option<String>, Result<()>)> {
        let Some(key) = &self.key else {
            let cause = format!("{} sets [team] signers, and you have no key to sign with", settings::FILE);
            return Ok((None, Err(Error::refused(cause).hint(HOW_TO_SET_A_KEY))));
        };
        let never_cancelled = Cancel::new();
        let prompts = if self.how == How::Cockpit { Prompts::Never(&never_cancelled) } else { Prompts::Allowed };
        let signature = key
            .sign(text, prompts)
            .map_err(|error| error.hint("nothing was recorded; check the key, or unlock it with `ssh-add`"))?;
        let counts = match &self.signers {
            Some(signers) if !signers.lists(who, Signed { text, signature: &signature })? => {
                let cause = format!("your signing key is not listed for {} in {} on trunk", address(who), signers.path);
                Err(Error::refused(cause)
                    .hint("have it added there, for the namespace `specdeck` if the line names any"))
            }
            _ => Ok(()),
        };
        Ok((Some(signature), counts))
    }
}

/// Records a decision, with a signature if the project asks for one.
pub fn record(project: &Project, subject: &Subject, signer: &Signer, kind: &EventKind) -> Result<()> {
    if !kind.is_agents_own() {
        loop_lock::check_is_a_person(&project.repo)?;
    }
    let own_key = if needs_signature(kind) { OwnKey::if_needed(&project.repo, signer.how)? } else { None };
    let Some(own_key) = own_key else { return project.ledger.record(subject, signer, kind) };
    if own_key.signers.as_ref().is_some_and(|signers| !signers.permits(&signer.who, kind)) {
        let cause = format!("{} is not among the approvers in {} on trunk", address(&signer.who), settings::FILE);
        return Err(Error::refused(cause).hint("ask an approver; you can still comment and send work back"));
    }
    let mut kind = kind.clone();
    if let EventKind::Approval { version, result, .. } = &mut kind {
        let stamp = stamps::approved_by(&signer.who, &subject.contract, version, (**result).clone());
        result.stamp_signature = own_key.sign(&signer.who, &signed_part(&stamp))?.0;
    }
    // Anyone may write a stamp that its approver has signed, and other clones work out its record for themselves.
    let is_needed = !matches!(kind, EventKind::Stamp { .. });
    project.ledger.record_signed(subject, signer, &kind, |text| {
        let (signature, counts) = own_key.sign(&signer.who, text)?;
        let counts = if is_needed { counts } else { Ok(()) };
        project.tolerate(
            counts.map_err(|why| Error { cause: format!("this counts only in this clone: {}", why.cause), ..why }),
        );
        Ok(signature)
    })
}

/// The value of `Spec-Signature:`, if the project asks for one. A stamp that would not count is an error.
pub fn sign_stamp(project: &Project, stamp: &Stamp, approval: &Approval, how: How) -> Result<Option<String>> {
    let Some(own_key) = OwnKey::if_needed(&project.repo, how)? else { return Ok(None) };
    let approver = stamp.approved_by.as_deref().unwrap_or_default();
    // The approval's signature does not fit once that has been carried to another base.
    if let Some((signers, signature)) = own_key.signers.as_ref().zip(approval.result.stamp_signature.as_deref())
        && signers.lists(approver, Signed { text: &signed_part(stamp), signature })?
    {
        return Ok(Some(signature.into()));
    }
    if address(approver) != address(&project.repo.user()) {
        return Err(Error::refused(format!("cannot stamp: only {approver}, who approved it, can sign this stamp"))
            .hint("ask them to stamp it"));
    }
    let (signature, counts) = own_key.sign(approver, &signed_part(stamp))?;
    counts.map(|()| signature).map_err(|why| Error { cause: format!("cannot stamp: {}", why.cause), ..why })
}
