return require("components/purse_replica")
