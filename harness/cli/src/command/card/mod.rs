//! `hopcheck card`: signs, verifies and lints A2A Agent Cards.

mod lint;
mod sign;
mod source;
mod verify;

use anstyle::AnsiColor;
use hopcheck_core::card::Card;
use hopcheck_core::report::Conclusion;
use hopcheck_report::plain;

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

impl Cards {
    /// Prints what `judge` says of each card: one line if it passes, or one for each fault. A card that cannot be read
    /// does not keep the others from being judged.
    async fn judge(&self, judge: impl Fn(&Card) -> Result<String, Vec<String>>) -> Result<Conclusion, Error> {
        let (mut conclusion, mut unreadable) = (Conclusion::Clean, None);
        let mut text = String::new();
        for name in &self.names {
            let mut say = |colour: AnsiColor, word: &str, line: &str| {
                let style = colour.on_default().bold();
                text += &format!("{style}{word}{style:#}  {}: {}\n", plain(name), plain(line));
            };
            match self.fetcher.card(name).await.map(|card| judge(&card)) {
                Ok(Ok(line)) => say(AnsiColor::Green, "PASS", &line),
                Ok(Err(faults)) => {
                    faults.iter().for_each(|fault| say(AnsiColor::Red, "FAIL", fault));
                    conclusion = Conclusion::Failed;
                }
                Err(error) => unreadable.replace(error).iter().for_each(terminal::complain),
            }
        }
        terminal::print(&text);
        unreadable.map_or(Ok(conclusion), Err)
    }
}
