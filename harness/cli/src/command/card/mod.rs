//! `hopcheck card`: signs, verifies and lints A2A Agent Cards.

mod lint;
mod sign;
mod source;
mod verify;

use std::sync::Arc;

use anstyle::AnsiColor;
use hopcheck_core::card::Card;
use hopcheck_core::report::Conclusion;
use hopcheck_report::plain;
use tokio::runtime::Handle;

use self::source::Fetcher;
use crate::{Error, terminal};

const EXIT_STATUS: &str = "\
Exit status:
  0  every card passed
  1  a card failed
  2  bad usage, or a card or key that cannot be read";

#[derive(clap::Subcommand)]
pub enum Action {
    /// Sign a card, by section 8.4 of A2A
    Sign(sign::Arguments),
    /// Check that one of the given keys signed each card. An unsigned card fails
    #[command(after_help = EXIT_STATUS)]
    Verify(verify::Arguments),
    /// Look for missing fields, removed flows, odd headers, secrets and text aimed at a model
    #[command(after_help = EXIT_STATUS)]
    Lint(Cards),
}

#[derive(clap::Args)]
pub struct Cards {
    /// A file, a card's URL, or an agent's origin
    #[arg(required = true, value_name = "CARD")]
    names: Vec<String>,
    #[command(flatten)]
    fetcher: Fetcher,
}

pub async fn main(action: Action) -> Result<Conclusion, Error> {
    match action {
        Action::Sign(arguments) => sign::main(arguments).await.map(|()| Conclusion::Clean),
        Action::Verify(arguments) => verify::main(arguments).await,
        Action::Lint(cards) => cards.judge(lint::judge).await,
    }
}

/// One line for a card that passes, or one for each of its faults.
type Judgement = Result<String, Vec<String>>;

impl Cards {
    /// Prints what `judge` says of each card. One that cannot be read does not keep the others from being judged.
    async fn judge(self, judge: impl Fn(&Card) -> Judgement + Send + Sync + 'static) -> Result<Conclusion, Error> {
        let (mut conclusion, mut unreadable) = (Conclusion::Clean, None);
        let mut text = String::new();
        for (name, judgement) in self.names.iter().zip(self.on_every_core(Arc::new(judge)).await) {
            let mut say = |colour: AnsiColor, word: &str, line: &str| {
                let style = colour.on_default().bold();
                text += &format!("{style}{word}{style:#}  {}: {}\n", plain(name), plain(line));
            };
            match judgement {
                Ok(Ok(line)) => say(AnsiColor::Green, "PASS", &line),
                Ok(Err(faults)) => {
                    faults.iter().for_each(|fault| say(AnsiColor::Red, "FAIL", fault));
                    conclusion = Conclusion::Failed;
                }
                // The last error is the command's own, which our caller prints.
                Err(error) => unreadable.replace(error).iter().for_each(terminal::complain),
            }
        }
        terminal::print(&text);
        unreadable.map_or(Ok(conclusion), Err)
    }

    /// Reads and judges the cards, and gives the results in their order.
    async fn on_every_core(
        &self,
        judge: Arc<dyn Fn(&Card) -> Judgement + Send + Sync>,
    ) -> Vec<Result<Judgement, Error>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = self.names.chunks(self.names.len().div_ceil(cores)).map(|share| {
            let (share, fetcher, judge) = (share.to_vec(), self.fetcher, judge.clone());
            let one = move |name: String| Handle::current().block_on(fetcher.card(&name)).map(|card| judge(&card));
            tokio::task::spawn_blocking(|| share.into_iter().map(one).collect::<Vec<_>>())
        });
        let mut judgements = Vec::new();
        for worker in workers.collect::<Vec<_>>() {
            judgements.extend(worker.await.expect("no card makes its reader panic"));
        }
        judgements
    }
}
