from mcbound.cli import main

main(prog_name="mcbound")
