// A perceptron with one hidden layer: relu(x · w1) · w2.
!matrix = tensor<256x256xf32>

func.func @main(%x: !matrix, %w1: !matrix, %w2: !matrix) -> !matrix {
  %zeros = arith.constant dense<0.0> : !matrix
  %hidden = linalg.matmul ins(%x, %w1 : !matrix, !matrix) outs(%zeros : !matrix) -> !matrix
  %active = arith.maximumf %hidden, %zeros : !matrix
  %y = linalg.matmul ins(%active, %w2 : !matrix, !matrix) outs(%zeros : !matrix) -> !matrix
  return %y : !matrix
}
