use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write man1/ and completions/
    folder: std::path::PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let [pages, completions] = ["man1", "completions"].map(|name| args.folder.join(name));
    std::fs::create_dir_all(&pages).and_then(|()| std::fs::create_dir_all(&completions))?;
    clap_mangen::generate_to(super::Cli::command(), pages)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut super::Cli::command(), "fabtop", &completions)?;
    }
    Ok(())
}
