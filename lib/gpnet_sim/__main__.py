from gpnet_sim.simulator import main

if __name__ == "__main__":
    main()
