# For each table in a folder: the estimates of a slope and their variances, from mice's completed tables.
arguments <- commandArgs(TRUE)
suppressMessages(library(mice))
set.seed(0)
for (path in sort(list.files(arguments[1], "csv$", full.names = TRUE))) {
  completed <- complete(mice(read.csv(path), m = as.integer(arguments[2]), printFlag = FALSE), "all")
  slopes <- sapply(completed, function(table) coef(summary(lm(y ~ x + z, table)))["x", 1:2])
  cat(slopes[1, ], slopes[2, ]^2, "\n")
}
