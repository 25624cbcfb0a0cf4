fn main() {
    let worker = std::thread::spawn(|| (0..1_000_000u64).map(|i| i % 7).sum::<u64>());
    let caught = std::panic::catch_unwind(|| panic!("on purpose")).is_err();
    println!("{} {}", worker.join().unwrap(), caught);
    std::process::exit(3);
}
