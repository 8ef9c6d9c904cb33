return require "ldag.test.random"
