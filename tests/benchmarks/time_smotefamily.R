# Rscript time_smotefamily.R TABLE.csv METHOD prints the least seconds of up to three calls, and the rows made.
suppressMessages({library(smotefamily); library(FNN); library(dbscan); library(igraph)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
method <- get(arguments[2])
seconds <- c()
while (length(seconds) < 3 && sum(seconds) < 5) {
  started <- Sys.time()
  invisible(capture.output(made <- method(table[-ncol(table)], table$y)))
  seconds <- c(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
cat(min(seconds), nrow(made$syn_data), "\n")
