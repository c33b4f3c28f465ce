! An unmodified MPI program, through the binding that -DF08 or -DMODULE chooses, or else mpif.h.
!
! Its arguments are the rounds, the microseconds of work in each, and a rank that takes five times
! as long.
program ranks
    use, intrinsic :: iso_c_binding, only: c_int
#if defined(F08)
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
#elif defined(MODULE)
    use mpi
    implicit none
    integer :: requests(2)
#else
    implicit none
    include 'mpif.h'
    integer :: requests(2)
#endif

    interface
        subroutine work(microseconds) bind(c, name='usleep')
            import :: c_int
            integer(c_int), value :: microseconds
        end subroutine
    end interface

    integer :: sent(25), received(100), total(3)
    integer :: rank, ranks_in_all, left, right, round, microseconds, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks_in_all, error)
    left = modulo(rank - 1, ranks_in_all)
    right = modulo(rank + 1, ranks_in_all)
    sent = rank

    microseconds = argument(2)
    if (rank == argument(3)) microseconds = 5 * microseconds

    do round = 1, argument(1)
        call work(microseconds)

        total = 1
        call MPI_Allreduce(MPI_IN_PLACE, total, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        if (any(total /= ranks_in_all)) error stop 'a wrong sum'

        call MPI_Irecv(received, 100, MPI_INTEGER, left, 0, MPI_COMM_WORLD, requests(1), error)
        call MPI_Isend(sent, 25, MPI_INTEGER, right, 0, MPI_COMM_WORLD, requests(2), error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
        if (received(25) /= left) error stop 'a wrong message'
    end do

    call MPI_Sendrecv_replace(sent, 5, MPI_INTEGER, right, 1, left, 1, MPI_COMM_WORLD, &
                              MPI_STATUS_IGNORE, error)

    if (rank == 0) then
        call MPI_Send(sent, 25, MPI_INTEGER, 1, 2, MPI_COMM_WORLD, error)
    else if (rank == 1) then
        call MPI_Probe(0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call MPI_Recv(received, 100, MPI_INTEGER, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end if

    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Finalize(error)

contains

    integer function argument(position)
        integer, intent(in) :: position
        character(16) :: text

        call get_command_argument(position, text)
        read (text, *) argument
    end function
end program
