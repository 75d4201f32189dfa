from graphst_jax.cli.main import main

main()
