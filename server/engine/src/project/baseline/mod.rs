//! The baseline: what a clone needs to carry on, as files in `rust/` that a team commits.
//!
//! The journal remembers the baseline that it last wrote or took over. Any other on disk has come
//! through version control, so Ferry takes it over and never writes over it.

mod format;
mod sources;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ferry_model::baseline::Inheritance;
use ferry_model::event::{Basis, Event};
use ferry_model::state::State;
use ferry_model::{Context, Digest, Error, Files, Result};
use ferry_oracle::Dependencies;
use ferry_oracle::tree::SEEDS;
use ferry_store::folder;

use self::format::{Baseline, Summary};
pub(crate) use self::sources::Sharing;
use super::Project;
use super::layout::{RunLock, Turn};

/// Takes over a baseline that another journal wrote. Only a run does so at the cost of Rust that
/// nobody has accepted, since a look at another branch must discard nothing.
pub(crate) fn take_over(project: &Project, run_lock: Option<&RunLock>) -> Result<()> {
    let is_left_to_a_run = run_lock.is_none() && project.is_running();
    if is_left_to_a_run || !is_foreign(project)? {
        return Ok(());
    }
    let _alone = project.paths.wait_for(Turn::Baseline)?;
    let state = project.state()?;
    let files = read(project)?;
    let Some(baseline) = foreign(project, &state, &files)? else { return Ok(()) };
    if run_lock.is_none() && state.would_lose_work_to(&baseline.summary.ledger) {
        let error = Error::refused(format!(
            "rust/{} has accepted Rust for levels that are still under way here",
            folder::BASELINE
        ));
        return Err(error.hint(
            "`ferry run` takes it over and discards those proposals; `ferry export rust` saves one",
        ));
    }
    let inheritance = Box::new(inheritance(project, baseline)?);
    project.journal.append(Event::Inherited { baseline: digest(&files), inheritance }).map(drop)
}

/// Whether there is a baseline to take over.
pub(crate) fn is_foreign(project: &Project) -> Result<bool> {
    Ok(foreign(project, &*project.state()?, &read(project)?)?.is_some())
}

/// Brings the baseline up to date with the journal. It can be written again at any time, so no
/// action fails for want of it.
pub(crate) fn refresh(project: &Project) {
    if let Err(error) = write(project) {
        tracing::warn!("rust/{} is not up to date: {error}", folder::BASELINE);
    }
}

/// The same, for a caller that reports the error.
pub(crate) fn write(project: &Project) -> Result<()> {
    if project.journal.needs_upgrade()? {
        return Ok(());
    }
    let _alone = project.paths.wait_for(Turn::Baseline)?;
    let state = project.state()?;
    let on_disk = read(project)?;
    let dir = project.paths.baseline();
    if foreign(project, &state, &on_disk)?.is_some() {
        return Ok(());
    }
    if state.landed.is_none() && state.baseline().is_some() && !on_disk.is_empty() {
        fs::remove_dir_all(&dir).cannot(format_args!("remove {}", dir.display()))?;
        // `rust/` goes too, unless a person has files there.
        let _ = fs::remove_dir(project.paths.rust());
    }
    let Some(baseline) = of_state(project, &state)? else { return Ok(()) };
    let mut files = baseline.files()?;
    if Baseline::parse(&on_disk)
        .is_ok_and(|earlier| is_only_remeasured(&baseline, &earlier, &state))
    {
        files.insert(format::SUMMARY.to_owned(), on_disk[format::SUMMARY].clone());
    }
    if files != on_disk {
        // A kill after this leaves a baseline with the journal's own levels, which does no harm.
        folder::write(&dir.join(format::SUMMARY), &files[format::SUMMARY])?;
        folder::update(&dir, &on_disk, &files)?;
    }
    let baseline = digest(&files);
    if state.baseline() != Some(&baseline) {
        project.journal.append(Event::Shared { baseline })?;
    }
    Ok(())
}

/// The baseline in `files`, if it is another journal's and is not behind this one.
fn foreign(project: &Project, state: &State, files: &Files) -> Result<Option<Baseline>> {
    if !files.contains_key(format::SUMMARY)
        || state.baseline() == Some(&digest(files))
        || project.journal.needs_upgrade()?
        || project.rust_files()?.is_empty()
    {
        return Ok(None);
    }
    let baseline = Baseline::parse(files)?;
    Ok((!state.is_ahead_of(&baseline.summary.ledger)).then_some(baseline))
}

/// `None` until a level is in `rust/`, and while the levels have yet to be made from a recording.
fn of_state(project: &Project, state: &State) -> Result<Option<Baseline>> {
    let (Some(ledger), Some(basis), Some(rust)) = (state.ledger(), &state.basis, &state.landed)
    else {
        return Ok(None);
    };
    if project.rust_files()?.is_empty() {
        return Ok(None);
    }
    let sharing = Sharing::of(project);
    let dependencies: Dependencies = project.journal.value(&basis.dependencies)?;
    let is_shared = |path: &Path| path.starts_with(SEEDS) || !sharing.ignores(path);
    let Some(recorded) = dependencies.manifest(is_shared) else { return Ok(None) };

    let ported = state.ported().and_then(|level| level.reduction.as_ref());
    let c = ported.map_or(&basis.c, |reduction| &reduction.c);
    let scripts = state.scripts_of(c).map(|tree| project.repo.read(tree)).transpose()?;
    let mut scripts = scripts.unwrap_or_default();
    scripts.retain(|path, _| !sharing.ignores(path));
    let mut copies = Files::new();
    let summary = Summary {
        format: format::FORMAT,
        rust: rust.clone(),
        ledger,
        gate_settings: basis.settings.clone(),
        c: sharing.name(project.repo.read(c)?, &mut copies),
        scripts: sharing.name(scripts, &mut copies),
        recorded,
    };
    let mut seeds = folder::read(&project.paths.seeds())?;
    if let Some(tree) = state.seeds.as_ref().filter(|_| seeds.is_empty()) {
        seeds = project.repo.read(tree)?;
    }
    let kept = state.kept.values().cloned().map(Arc::unwrap_or_clone).collect();
    let bugs_in_c = state.bugs_in_c.values().cloned().map(Arc::unwrap_or_clone).collect();
    Ok(Some(Baseline { summary, kept, bugs_in_c, seeds, copies }))
}

/// Timings and draws differ from one verdict to the next. So that they cause no churn, the earlier
/// figures stay for as long as all that they are about does, unless the Rust now fails.
fn is_only_remeasured(baseline: &Baseline, earlier: &Baseline, state: &State) -> bool {
    let verdict = state.live().first().filter(|it| it.is_in_rust()).and_then(|it| it.verdict());
    let fails = verdict.is_some() && baseline.summary.ledger.verdict.is_none();
    let mut same = baseline.summary.clone();
    same.ledger.verdict.clone_from(&earlier.summary.ledger.verdict);
    same.ledger.record.clone_from(&earlier.summary.ledger.record);
    let had_passed = same.ledger.verdict.is_some();
    had_passed && !fails && same == earlier.summary && baseline.kept == earlier.kept
}

/// Stores the baseline's files where the journal can name them.
fn inheritance(project: &Project, baseline: Baseline) -> Result<Inheritance> {
    let Project { repo, journal, paths, .. } = project;
    let Baseline { summary, kept, bugs_in_c, seeds, copies } = baseline;
    let sharing = Sharing::of(project);
    let (c, missing) = sharing.find(&summary.c, &copies);
    if !missing.is_empty() {
        return Err(sources::not_found(&missing));
    }
    // Without its own scripts the old C may not build, and an update then says so.
    let (scripts, _) = sharing.find(&summary.scripts, &copies);

    let own_seeds = folder::read(&paths.seeds())?;
    let earlier = project.state()?.seeds.as_ref().map(|tree| repo.read(tree)).transpose()?;
    // A seed that a person has added here since stays.
    let mut all_seeds = own_seeds.clone();
    all_seeds.retain(|path, _| earlier.as_ref().is_none_or(|earlier| !earlier.contains_key(path)));
    all_seeds.extend(seeds.clone());
    folder::update(&paths.seeds(), &own_seeds, &all_seeds)?;

    let fingerprint = Digest::of_value(&summary.recorded);
    let dependencies =
        Dependencies::of_manifest(summary.recorded, &paths.root, &project.config()?)?;
    let basis = Basis {
        fingerprint,
        dependencies: journal.put_value(&dependencies)?,
        settings: summary.gate_settings,
        c: repo.write(&c)?,
    };
    Ok(Inheritance {
        ledger: summary.ledger,
        rust: repo.write(&project.rust_files()?)?,
        basis,
        scripts: repo.write(&scripts)?,
        seeds: (!seeds.is_empty()).then(|| repo.write(&seeds)).transpose()?,
        kept,
        bugs_in_c,
    })
}

fn read(project: &Project) -> Result<Files> {
    folder::read(&project.paths.baseline())
}

fn digest(files: &Files) -> Digest {
    Digest::of_all(files.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]))
}
